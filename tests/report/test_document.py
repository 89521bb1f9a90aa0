from dataclasses import replace
from pathlib import Path

from hea_core.design.search import Limit, Search
from hea_core.quantities import format_number
from hea_core.report.document import build_report_html
from hea_core.specifications.goals import Goal
from hea_core.study import Study
from tests.samples import TARGET, make_synthetic_study, make_synthetic_table

TESTS_DIRECTORY = Path(__file__).parents[1]


def test_report_states_goal_and_unit_override():
    study = make_synthetic_study()
    study = replace(
        study,
        choices=replace(study.choices, units={TARGET: "MPa"}),
        search=Search(goals={TARGET: Goal("minimise")}, step=5),
    )
    html = build_report_html(study)
    assert "Minimise Hardness (MPa), in Mo-Nb-Ta-W." in html
    assert "“Hardness (HV)” is taken to be in MPa." in html


def test_report_states_lack_of_skill_first():
    html = build_report_html(Study.open(TESTS_DIRECTORY / "design/inputs/no_skill_unwarned.csv"))
    assert html.index("is no better than the mean") < html.index("<h2>Data</h2>")


def test_report_warns_about_tied_alloys(strength):
    assert "The data cannot tell these 10 alloys apart." in build_report_html(strength)


def test_report_states_constant_condition():
    study = Study.open(TESTS_DIRECTORY / "tables/fixtures/constant_temperature.csv")
    assert "The same in every row: 1200 °C." in build_report_html(study)


def test_report_shows_interval_support_and_probability_of_predicted_limit():
    table = make_synthetic_table()
    table["Elongation (%)"] = (5 + table["Nb (at%)"] / 4 + table.index % 3).round(1)
    study = Study.open(table, target=TARGET)
    search = Search(limits={"Elongation (%)": Limit(low=10), "cost": Limit(high=900)}, step=10)
    html = build_report_html(replace(study, search=search))

    candidates = study.run_ranking(replace(search, top=10)).candidates
    (elongation,) = (item.prediction for item in candidates.properties if item.prediction)
    value, lower = format_number(elongation.value[0]), format_number(elongation.lower[0])
    assert "<th>Elongation (%), 90% interval, support</th>" in html
    assert f"<td>{value}\n{lower}" in html
    assert f"<td>{candidates.feasibility_probability[0]:.0%}</td>" in html


def test_report_omits_probability_of_exactly_known_limit():
    search = Search(limits={"VEC": Limit(high=5.6)}, step=10)
    html = build_report_html(replace(make_synthetic_study(), search=search))
    assert "<th>Valence electron concentration</th>" in html
    assert "Probability of meeting" not in html
