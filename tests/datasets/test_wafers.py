import numpy as np
import pandas as pd
import pytest

from hea_core.datasets.report_tables import build_dataset_table
from hea_core.datasets.wafers import find_wafers, list_wafer_layers
from hea_core.figures.wafer import plot_wafer_map
from hea_core.study import Study
from tests.wafer_tables import build_wafer_table, open_tables


@pytest.mark.parametrize("offset", [0, 20])
@pytest.mark.parametrize(
    ("x_header", "y_header", "unit"),
    [
        ("x", "y", ""),
        ("X", "Y", ""),
        ("X (mm)", "Y (mm)", "mm"),
        ("pos_x", "pos_y", ""),
        ("x_mm", "y_mm", "mm"),
        ("xpos", "ypos", ""),
        ("Stage X [µm]", "Stage Y [µm]", "µm"),
        ("x coordinate / cm", "y coordinate / cm", "cm"),
    ],
)
def test_positions_are_kept_and_are_not_model_inputs(x_header, y_header, unit, offset):
    table = build_wafer_table(x_header=x_header, y_header=y_header, offset=offset)
    dataset = open_tables(table).dataset
    assert dataset.positions.tolist() == table[[x_header, y_header]].to_numpy().tolist()
    assert dataset.position_unit == unit
    assert dataset.alloys.elements == ("Mo", "Nb", "Ta")
    assert not dataset.samples.conditions
    assert len(find_wafers(dataset)) == 1


def test_yttrium_is_not_a_position():
    table = build_wafer_table().drop(columns="y").rename(columns={"Ta": "Y"})
    dataset = open_tables(table).dataset
    assert dataset.positions is None
    assert "Y" in dataset.alloys.elements


@pytest.mark.parametrize(
    ("template", "levels"),
    [
        ("Al{x}CoCrFeNiTi{y}", (0.5, 1, 1.5, 2)),
        ("Al{x}Ti{y}Nb{balance}", (5, 10, 15, 20)),
        ("Mo{x}W{y}NbTa", (0.25, 0.5, 0.75, 1)),
    ],
)
def test_composition_variables_are_not_positions(template, levels):
    rows = [
        (template.format(x=x, y=y, balance=100 - x - y), x, y, 400 + 9 * x + 4 * y)
        for x in levels
        for y in levels
    ]
    table = pd.DataFrame(rows, columns=["Formula", "x", "y", "Hardness (HV)"])
    assert Study.open(table).dataset.positions is None


def test_indent_positions_on_uniform_ingots_are_not_wafers():
    ingots = [build_wafer_table().assign(Mo=mo, Nb=70 - mo, Ta=30) for mo in (10, 20, 30, 40)]
    assert find_wafers(open_tables(*ingots).dataset) == ()


@pytest.mark.parametrize("layout", ["consecutive", "interleaved", "named"])
def test_repeated_positions_are_split_into_wafers(layout):
    first, second = build_wafer_table().drop(index=[30, 31]), build_wafer_table((2, 1, 1))
    if layout == "interleaved":
        tables = [pd.concat([build_wafer_table(), second]).sort_index(kind="stable")]
    elif layout == "named":
        tables = [first.assign(Wafer="A"), second.assign(Wafer="B")]
    else:
        tables = [first, second]
    dataset = open_tables(*tables).dataset
    wafers = find_wafers(dataset)
    assert [w.name for w in wafers] == (["A", "B"] if layout == "named" else ["Wafer 1", "Wafer 2"])
    assert list(100 * dataset.alloys.fractions[wafers[1].rows, 0]) == pytest.approx(
        list(second["Mo"]), abs=0.02
    )
    reread_dataset = Study.open(build_dataset_table(dataset)).dataset
    assert [w.rows.tolist() for w in find_wafers(reread_dataset)] == [
        w.rows.tolist() for w in wafers
    ]


def test_each_test_temperature_has_its_own_map():
    tables = [build_wafer_table().assign(**{"Test temperature (°C)": t}) for t in (25, 400)]
    layers = list_wafer_layers(open_tables(*tables).dataset)
    assert [layer.name for layer in layers] == ["Wafer 1 (25 °C)", "Wafer 1 (400 °C)"]


def test_film_example_keeps_positions_in_cleaned_table(films):
    table = build_dataset_table(films.dataset)
    assert (table["Position x"].min(), table["Position y"].max()) == (-45, 45)
    assert [len(wafer.positions) for wafer in find_wafers(films.dataset)] == [311]
    assert not films.dataset.samples.conditions


@pytest.mark.parametrize("jitter", [0, 0.1])
def test_wafer_map_has_equal_axes_and_symmetric_residual_scale(jitter):
    table = build_wafer_table(x_header="X (mm)", y_header="Y (mm)")
    table["X (mm)"] += np.random.default_rng(0).normal(0, jitter, len(table))
    dataset = open_tables(table).dataset
    (wafer,), values = find_wafers(dataset), dataset.positions @ [1, 100]
    figure = plot_wafer_map(dataset, wafer, values, dataset.quantity, is_signed=True)
    (trace,), layout = figure.data, figure.layout
    if jitter:
        assert trace.marker.color == pytest.approx(trace.x + 100 * trace.y)
    else:
        assert trace.z == pytest.approx(trace.x + 100 * trace.y[:, None])
    assert (layout.yaxis.scaleanchor, layout.coloraxis.cmid) == ("x", 0)
    assert layout.xaxis.title.text == "Position x (mm)"


@pytest.mark.parametrize("header", ["Sample", "Sample ID", "Wafer", "Library"])
def test_films_that_share_wafer_name_stay_separate(header):
    first, second = build_wafer_table(), build_wafer_table((2, 1, 1))
    dataset = open_tables(first.assign(**{header: "A"}), second.assign(**{header: "B"})).dataset
    assert [(w.name, len(w.positions)) for w in find_wafers(dataset)] == [("A", 81), ("B", 81)]


def test_indents_at_one_position_are_averaged():
    table = build_wafer_table()
    hardness = table["Hardness (GPa)"]
    indents = [table.assign(**{hardness.name: hardness + error}) for error in (-0.1, 0, 0.4)]
    dataset = open_tables(pd.concat(indents).sort_index(kind="stable")).dataset
    (wafer,) = find_wafers(dataset)
    expected = table.sort_values(["x", "y"])[hardness.name] + 0.1
    assert list(wafer.compute_means(dataset.target)) == pytest.approx(list(expected))
