"""The estimate of melting losses, and the weigh-out that allows for them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hea_core.chemistry.basis import convert_weights_to_alloys
from hea_core.datasets.added_measurements import Measurement
from hea_core.datasets.design_points import DesignPoint
from hea_core.datasets.element_losses import estimate_losses
from hea_core.datasets.loss_allowance import describe_unavailable_allowance
from hea_core.design.search import Search
from hea_core.errors import SearchError
from hea_core.study import Study
from tests.tables.helpers import FIXTURE_DIRECTORY

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ELEMENTS = ("Mo", "Nb", "Ta", "W", "Ti", "V")
RETENTIONS = np.array([1, 1, 1, 1, 0.9, 0.8])
POINT = DesignPoint(dict(zip(ELEMENTS, (0.1, 0.1, 0.15, 0.15, 0.2, 0.3), strict=True)))


def build_melts(retentions=RETENTIONS, *, noise=0.3, failed_count=0, seed=0):
    """Return 20 melts with `noise` at% of analysis scatter. A failed melt lacks 30% of its W."""
    generator = np.random.default_rng(seed)
    nominal = generator.uniform(8, 30, (20, len(ELEMENTS)))
    nominal *= 100 / nominal.sum(axis=1, keepdims=True)
    measured = nominal * retentions
    measured[:failed_count, ELEMENTS.index("W")] *= 0.7
    measured *= 100 / measured.sum(axis=1, keepdims=True)
    hardness = 300 + measured @ np.arange(len(ELEMENTS)) + generator.normal(0, 2, 20)
    measured += generator.normal(0, noise, measured.shape)
    headers = [f"{e} {kind} (at%)" for kind in ("nominal", "EDS") for e in ELEMENTS]
    return pd.DataFrame(np.column_stack([nominal, measured, hardness]), columns=[*headers, "HV"])


def open_study(frame, kind="measured"):
    study = Study.open(frame, composition_kind=kind)
    return replace(study, search=Search(allow_for_losses=True), shortlist=(POINT,))


def get_masses(table):
    return table[[f"{element} (g)" for element in ELEMENTS]].to_numpy()


@pytest.mark.parametrize(("noise", "tolerance"), [(0, 1e-4), (0.3, 0.004)])
def test_weigh_out_round_trip_gives_listed_composition(noise, tolerance):
    table = open_study(build_melts(noise=noise)).evaluate_points([POINT]).build_table()
    melted = convert_weights_to_alloys(ELEMENTS, get_masses(table) * RETENTIONS)
    assert melted.fractions[0] == pytest.approx(list(POINT.composition.values()), abs=tolerance)
    assert get_masses(table).sum() == pytest.approx(20, abs=1e-3)
    assert table["loss allowance"][0].startswith("applied: Ti ")
    assert table["formula to weigh"][0] != table["formula"][0]


def test_nominal_model_never_allows_for_losses():
    study = open_study(build_melts(), "nominal")
    table = study.evaluate_points([POINT]).build_table()
    weighed = convert_weights_to_alloys(ELEMENTS, get_masses(table))
    assert weighed.fractions[0] == pytest.approx(list(POINT.composition.values()), abs=1e-4)
    assert table["loss allowance"][0].startswith("not applied: the model is trained on nominal")
    with pytest.raises(SearchError, match="trained on nominal compositions"):
        study.rank(allow_for_losses=True)


def test_mostly_nominal_rows_prevent_allowance():
    frame = build_melts()
    frame.loc[6:, frame.columns.str.contains("EDS")] = np.nan
    assert "at least half" in describe_unavailable_allowance(open_study(frame).dataset)


@pytest.mark.parametrize("seed", range(3))
def test_failed_melts_do_not_change_losses(seed):
    losses = estimate_losses(open_study(build_melts(failed_count=3, seed=seed)).dataset)
    assert losses.get_significant_losses() == pytest.approx({"Ti": 0.1, "V": 0.2}, abs=0.015)
    assert losses.outlier_lines == (2, 3, 4)


def test_analysis_scatter_is_rarely_reported_as_loss():
    datasets = (open_study(build_melts(1, seed=seed)).dataset for seed in range(40))
    assert sum(bool(estimate_losses(d).get_significant_losses()) for d in datasets) <= 4


def test_repeated_tests_of_one_melt_count_as_one_analysis():
    frame = build_melts()
    tests = pd.concat([frame.assign(**{"Test temperature (°C)": t}) for t in (25, 600)])
    assert estimate_losses(open_study(tests.reset_index(drop=True)).dataset).analysis_count == 20


def test_buttons_lose_vanadium_and_titanium_but_not_tungsten():
    study = Study.open(FIXTURE_DIRECTORY / "buttons.xlsx")
    losses = estimate_losses(study.dataset)
    by_element = losses.get_significant_losses()
    assert (by_element["V"], by_element["Ti"]) == pytest.approx((0.15, 0.15), abs=0.02)
    assert ("W" in by_element, losses.outlier_lines) == (False, (5, 9))


def test_result_of_compensated_melt_clears_its_alloy_from_batch():
    study = replace(open_study(build_melts()), batch=(POINT,))
    charge = study.evaluate_points([POINT]).compute_charges().get_composition(0)
    measurement = Measurement(POINT.composition, "HV", 600, nominal_composition=charge)
    assert study.add_measurements([measurement]).batch == ()


def test_report_states_losses_and_allowance(tmp_path):
    study = open_study(build_melts(noise=0)).exclude_rows(2, "cracked <b>")
    text = study.write_report(tmp_path / "report.html").read_text()
    assert "The allowance for melting losses is applied: Ti 10.0%, V 20.0%." in text
    assert "Weigh as (at%)" in text
    assert "<td>cracked &lt;b&gt;</td>" in text


def test_rank_command_allows_for_losses_only_with_measured_composition(run_cli):
    command = ("rank", FIXTURE_DIRECTORY / "buttons.xlsx", "--step", 10, "--allow-for-losses")
    assert "--composition measured" in run_cli(*command).err
    table = run_cli(*command, "--composition", "measured").table
    assert table["loss allowance"].str.startswith("applied").all()
