from dataclasses import replace

import pandas as pd
import pytest

from hea_core.datasets.design_points import DesignPoint
from hea_core.design.search import Limit, Search
from hea_core.persistence import study_file
from hea_core.study import Study

SMALL_SEARCH = ("--step", 5, "--top", 6)


@pytest.fixture(scope="module")
def table_file(synthetic_dataset, tmp_path_factory):
    path = tmp_path_factory.mktemp("rank") / "alloys.csv"
    columns = {
        "Formula": synthetic_dataset.alloys.formulas(),
        "Test temperature (°C)": synthetic_dataset.samples.conditions["temperature"],
        "Elongation (%)": 5 + 40 * synthetic_dataset.alloys.fractions[:, 1],
        "Yield strength (MPa)": synthetic_dataset.target,
    }
    pd.DataFrame(columns).to_csv(path, index=False)
    return path


@pytest.fixture
def run_rank(run_cli, table_file):
    return lambda *options: run_cli(
        "rank", table_file, "--target", "Yield strength (MPa)", *options
    )


def test_rank_prints_documented_columns_and_model_predictions(run_rank, table_file):
    table = run_rank("--elements", "W,Mo,Nb", "--temperature", 800, *SMALL_SEARCH).table
    expected_columns = [
        "rank",
        "W",
        "Mo",
        "Nb",
        "formula",
        "prediction",
        "lower",
        "upper",
        "support",
    ]
    assert list(table)[:9] == expected_columns
    assert table["rank"].tolist() == [1, 2, 3, 4, 5, 6]
    assert (table[["W", "Mo", "Nb"]].sum(axis=1) == 100).all()
    assert table["prediction"].is_monotonic_decreasing
    study = Study.open(table_file, target="Yield strength (MPa)")
    expected = study.predict(list(table["formula"]), {"temperature": 800})
    assert list(table["prediction"]) == pytest.approx(list(expected["prediction"]), rel=1e-5)


def test_rank_applies_and_counts_constraints(run_rank):
    result = run_rank(
        *("--elements", "all", "--bound", "w=10:30", "--require", "Ti", "--max-elements", 4),
        *("--limit", "Density=:11", "--limit", "cost=:100", "--price", "Ta=5000", "--rule", "bcc"),
        *("--goal", "minimise", "--cautious", "--support", "outside", "--ingot", 50, *SMALL_SEARCH),
    )
    table = result.table
    assert table["W"].between(10, 30).all()
    assert (table["Ti"] > 0).all()
    assert (table["Ta"] == 0).all()
    assert (table["Density (g/cm³)"] <= 11).all()
    assert table["upper"].is_monotonic_increasing
    assert list(table.filter(regex=r"^[A-Z].? \(g\)").sum(axis=1)) == pytest.approx([50] * 6, 1e-4)
    assert "Density ≤ 11 g/cm³: removes" in result.err


def test_rank_uses_search_of_saved_study(run_cli, table_file, tmp_path):
    study = Study.open(table_file, target="Yield strength (MPa)")
    search = Search(step=5, top=3, bounds={"W": Limit(40, 40)})
    study_file.save_study(replace(study, search=search), tmp_path / "saved.hea")
    assert run_cli("rank", tmp_path / "saved.hea", "--top", 4).table["W"].tolist() == [40] * 4


def test_objectives_give_pareto_front_with_model_scores(run_rank):
    result = run_rank(
        "--objective", "max:prediction@800", "--objective", "Elongation (%)", *SMALL_SEARCH
    )
    assert result.table["Yield strength at 800 °C (MPa)"].is_monotonic_decreasing
    assert result.table.filter(regex=r"^Elongation at \d+ °C \(").iloc[:, 0].is_monotonic_increasing
    assert result.err.count("Held-out R²") == 2


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_next_batch_is_written_as_csv_or_xlsx(run_rank, tmp_path, suffix):
    path = tmp_path / f"next.{suffix}"
    assert run_rank("--next", 3, "--step", 5, "--out", path).code == 0
    table = pd.read_csv(path) if suffix == "csv" else pd.read_excel(path, engine="openpyxl")
    assert table["Expected improvement (MPa)"].is_monotonic_decreasing
    assert table["ingot (g)"].tolist() == [20] * 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--elements", "Mo,Xx"), "'Xx' is not an element"),
        (("--elements", "Mo,Re"), "No measured alloy contains Re"),
        (("--elements", "Mo"), "at least two"),
        (("--step", 7), "does not divide 100"),
        (("--bound", "W=10"), "NAME=LOW:HIGH"),
        (("--bound", "W=nan:"), "finite"),
        (("--require", "Ti"), "Ti cannot be required"),
        (("--limit", "weight=:3"), "no property 'weight'"),
        (("--limit", "density=:3"), "Relax “Density ≤ 3"),
        (("--goal", "best"), "maximise, minimise or a number"),
        (("--objective", "cost"), "two or three"),
        (("--objective", "cost@5", "--objective", "Tm"), "does not depend on temperature"),
        (("--temperature", 3000), "--support outside"),
        (("--out", "list.pdf"), ".csv or .xlsx"),
    ],
)
def test_user_error_exits_2_and_names_cause(run_rank, options, cause):
    result = run_rank(*SMALL_SEARCH, *options)
    assert (result.code, result.out) == (2, "")
    assert cause in result.err


def test_next_batch_masses_sum_to_ingot_mass(run_cli, external_data_directory):
    path = external_data_directory / "uploads" / "ge_refractory_atpct.csv"
    options = ("--target", "Hardness (GPa)", "--elements", "all", "--next", 5, "--ingot", 20)
    masses = run_cli("rank", path, *options).table.filter(regex=r"^[A-Z].? \(g\)")
    assert masses.shape == (5, 9)
    assert list(masses.sum(axis=1)) == pytest.approx([20] * 5, abs=0.001)


def test_dask_cluster_gives_same_results(run_rank):
    distributed = pytest.importorskip("distributed")
    exhaustive = ("--step", 2, "--top", 10)
    sampled = ("--elements", "all", "--step", 4, "--exhaustive-limit", 100, "--next", 3)
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        for options in (exhaustive, sampled):
            initial_task_count = cluster.scheduler.n_tasks
            remote = run_rank(*options, "--scheduler", cluster.scheduler_address)
            assert cluster.scheduler.n_tasks > initial_task_count
            assert (remote.code, remote.out) == (0, run_rank(*options).out)


def test_objective_direction_follows_goal(run_rank):
    options = ("--step", 10, "--objective", "prediction", "--objective", "density")
    assert run_rank(*options, "--goal", "minimise").table["prediction"].is_monotonic_increasing
    assert run_rank(*options).table["prediction"].is_monotonic_decreasing


def test_output_does_not_overwrite_measurements(run_rank, table_file):
    original_content = table_file.read_bytes()
    assert "would overwrite" in run_rank(*SMALL_SEARCH, "--out", table_file).err
    assert table_file.read_bytes() == original_content


def test_unused_option_is_named(run_rank):
    assert "--top has no effect with --next." in run_rank(*SMALL_SEARCH, "--next", 2).err


@pytest.mark.parametrize("name", ["list.csv", "list.xlsx"])
def test_output_replaces_only_an_unedited_list(run_rank, tmp_path, name):
    path, is_csv = tmp_path / name, name.endswith(".csv")
    objectives = ("--objective", "prediction@800", "--objective", "Elongation (%)")
    for options in (
        SMALL_SEARCH,
        SMALL_SEARCH,
        objectives,
        ("--next", 2),
        (*SMALL_SEARCH, "--elements", "Mo,Nb,Ta"),
    ):
        assert run_rank("--step", 5, *options, "--out", path).code == 0

    edited_table = (pd.read_csv(path) if is_csv else pd.read_excel(path)).assign(Measured=900)
    (edited_table.to_csv if is_csv else edited_table.to_excel)(path, index=False)
    original_content = path.read_bytes()
    assert "would overwrite the column 'Measured'" in run_rank(*SMALL_SEARCH, "--out", path).err
    assert path.read_bytes() == original_content
    assert run_rank(*SMALL_SEARCH, "--out", path, "--force").code == 0
    assert path.read_bytes() != original_content


def test_output_of_saved_study_does_not_overwrite_measurements(run_cli, table_file, tmp_path):
    original_content = table_file.read_bytes()
    assert run_cli("train", table_file, "--out", tmp_path / "m.hea").code == 0
    assert run_cli("rank", tmp_path / "m.hea", *SMALL_SEARCH, "--out", table_file).code == 2
    assert table_file.read_bytes() == original_content


def test_train_replaces_only_an_unedited_study(run_cli, table_file, tmp_path):
    path = tmp_path / "work.hea"
    assert [run_cli("train", table_file, "--out", path).code for _ in range(2)] == [0, 0]
    edited_study = replace(
        study_file.load_study(path), shortlist=(DesignPoint({"Mo": 0.5, "W": 0.5}),)
    )
    study_file.save_study(edited_study, path)

    assert "would overwrite work" in run_cli("train", table_file, "--out", path).err
    assert study_file.load_study(path) == edited_study
    assert run_cli("train", path, "--model", "ridge", "--out", path).code == 0
    assert study_file.load_study(path).shortlist == edited_study.shortlist
