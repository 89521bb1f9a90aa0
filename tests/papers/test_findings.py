import pytest
from hypothesis import given
from hypothesis import strategies as st

from hea_core.papers.findings import Finding, FindingRow, FindingValue, findings_table
from hea_core.papers.published_results import FILM_PAPER, STRENGTH_PAPER
from hea_core.papers.scores import build_score_finding, explain_differences
from tests.papers.helpers import SIZE, build_section


@pytest.mark.parametrize(
    ("published", "reproduced", "expected"),
    [
        (FindingValue(10), FindingValue(11), True),
        (FindingValue(10), FindingValue(8.9), False),
        (FindingValue(0), FindingValue(0.5), True),
        (FindingValue(10), FindingValue(float("nan")), False),
        (FindingValue(), FindingValue(3), None),
        (FindingValue(3), FindingValue(), None),
        (FindingValue(text="hardens"), FindingValue(0.2, "hardens"), True),
        (FindingValue(text="hardens"), FindingValue(-0.2, "softens"), False),
    ],
)
def test_is_reproduced_compares_numbers_then_text(published, reproduced, expected):
    assert Finding(SIZE, published, reproduced, tolerance=1).is_reproduced is expected


@given(st.floats(0.1, 1000), st.floats(0.2, 5))
def test_reason_states_direction_only_when_scores_differ(published, ratio):
    finding = build_score_finding("rmse", "MPa", published, ratio * published, None)
    reason = explain_differences([finding], "cause.")
    assert bool(reason) == (FindingRow("", (finding,)).verdict == "differs")
    if abs(ratio - 1) > 0.051:
        assert ("higher" if ratio > 1 else "lower") in reason
    if abs(ratio - 1) < 0.049:
        assert reason == ""


def test_reason_lists_only_differing_scores():
    findings = [
        build_score_finding("r2", "GPa", 0.86, 0.77, None),
        build_score_finding("rmse", "GPa", 0.40, 0.41, None),
        build_score_finding("mae", "GPa", 0.30, 0.36, None),
    ]
    assert explain_differences(findings, "why.") == "Our R² is 0.09 lower, MAE 20% higher: why."


def test_findings_table_has_one_row_per_finding():
    table = findings_table("film", [build_section()])
    assert table["figure"].tolist() == ["Size (MPa)"] * 2
    assert table["ours"].tolist() == [-2.5, 1234.4]
    assert table["published"].isna().tolist() == [False, True]
    assert table["verdict"].tolist() == ["differs", ""]
    assert table["source"].tolist() == ["Table 9", ""]


def test_published_results_are_internally_consistent():
    records = STRENGTH_PAPER["listed"]["alloys"]
    for alloy in [*records, STRENGTH_PAPER["cast"]["alloy"]]:
        error = 100 * abs(alloy["predicted"] / alloy["measured"] - 1)
        assert error == pytest.approx(alloy["error_percent"], abs=0.03)
    assert sum(a["error_percent"] for a in records) / 8 == pytest.approx(12.62, abs=0.005)
    sizes = {
        key: len(method["features"]) for key, method in FILM_PAPER["selection"]["methods"].items()
    }
    assert sizes == {"genetic": 8, "rfe": 16, "forward": 16, "backward": 4, "embedded": 7}
    # All scores are for the same films, so RMSE²/(1 − R²) must be constant.
    variances = [
        s["rmse"] ** 2 / (1 - s["r2"]) for s in FILM_PAPER["algorithms"]["scores"].values()
    ]
    assert max(variances) / min(variances) < 1.04
