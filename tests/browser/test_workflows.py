"""End-to-end workflows of a new user, from the first page to the exported results."""

from dataclasses import replace

import pandas as pd
import pytest
from playwright.sync_api import expect

from hea_core.datasets.design_points import DesignPoint
from hea_core.design.search import Limit
from hea_core.models.recipe import Recipe
from hea_core.study import Study
from tests.browser.actions import (
    click_by_role,
    download_chart_table,
    download_table,
    enter_value,
    open_page,
    restore_study,
    select_option,
)
from tests.browser.driver import navigate_to, upload_table
from tests.browser.explore_page import get_amounts, get_displayed_value, get_prediction_card
from tests.samples import TARGET, make_synthetic_table

MODULUS = "Modulus (GPa)"


def approximate_predictions(study, formulas):
    return pytest.approx(list(study.predict(list(formulas))["prediction"]), rel=1e-3)


def test_rank_films_under_density_limit(film_page, films):
    open_page(film_page, "/")
    expect(film_page.get_by_text("Data: Xiao")).to_be_in_viewport()
    click_by_role(film_page, "Constraints and full list")
    enter_value(film_page, "Max density", 13)
    enter_value(film_page, "Alloys to list", 10)
    expect(film_page.get_by_role("spinbutton", name="Alloys to list")).to_be_focused()
    ranking = download_table(film_page, "Download xlsx")
    assert len(ranking) == 10
    assert ranking["Density (g/cm³)"].max() <= 13
    assert ranking["prediction (GPa)"].is_monotonic_decreasing
    assert list(ranking["prediction (GPa)"]) == approximate_predictions(films, ranking["formula"])


def test_rank_at_high_temperature_and_explain_top_alloy(page, strength):
    open_page(page, "/candidates")
    enter_value(page, "Test temperature", 1000)
    enter_value(page, "Max density", 9)
    click_by_role(page, "Search all 10 elements")
    top_row = download_table(page).iloc[0]
    expected = strength.rank(
        elements=strength.dataset.alloys.elements,
        conditions={"temperature": 1000},
        limits={"density": Limit(high=9)},
    ).iloc[0]
    assert top_row["formula"] == expected["formula"]

    click_by_role(page, "Explain")
    expect(page.get_by_text("Lowered most by Test temperature")).to_be_in_viewport()
    waterfall = download_chart_table(page, "data-waterfall").iloc[0]
    assert waterfall["formula"] == top_row["formula"]
    total = waterfall["base (MPa)"] + waterfall.filter(like="SHAP of").sum()
    assert total == pytest.approx(top_row["prediction (MPa)"], abs=0.1)
    assert waterfall["SHAP of Test temperature (MPa)"] < -300


def test_suggest_batch_for_uploaded_file(page, external_data_directory):
    file = external_data_directory / "uploads" / "ge_refractory_atpct.csv"
    open_page(page, "/data")
    upload_table(page, file.name, file.read_bytes())
    navigate_to(page, "Candidates")
    click_by_role(page, "Next experiments", "tab")
    batch = download_table(page)
    assert batch["formula"].nunique() == 5
    assert list(batch.filter(regex=r"^[A-Z].? \(g\)").sum(axis=1)) == pytest.approx([20] * 5, 1e-4)
    assert list(batch["prediction (GPa)"]) == approximate_predictions(
        Study.open(file), batch["formula"]
    )
    assert batch["prediction (GPa)"].min() > 10
    expect(page.get_by_text("Weigh-out for 20 g")).to_be_visible()


def test_explore_and_rank_small_weight_percent_table(page):
    rows = pd.DataFrame({"W (wt%)": range(5, 50, 3)})
    rows["Ti (wt%)"] = 4 + 7 * rows.index % 15
    rows["Nb (wt%)"] = 100 - rows.sum(axis=1)
    rows[TARGET] = 180 + 4 * rows["W (wt%)"] + 2 * rows["Ti (wt%)"] + 5 * rows.index % 9
    open_page(page, "/data")
    upload_table(page, "buttons.csv", rows.to_csv(index=False).encode())
    click_by_role(page, "Explore this data", "link")
    expect(get_prediction_card(page)).to_be_visible()
    expect(page.get_by_text("temperature")).to_have_count(0)
    assert get_amounts(page) in rows.iloc[:, :3].set_axis(["W", "Ti", "Nb"], axis=1).to_dict(
        "records"
    )

    navigate_to(page, "Candidates")
    top_row = download_table(page).iloc[0]
    expected = 184 + 4 * top_row["W (wt%)"] + 2 * top_row["Ti (wt%)"]
    assert top_row["prediction (HV)"] == pytest.approx(expected, rel=0.05)
    assert top_row["W (wt%)"] > top_row["W (at%)"] + 10
    navigate_to(page, "Models")
    expect(page.get_by_text("With only 15 measurements")).to_be_visible()


def test_pages_update_after_feature_target_and_data_changes(page, server):
    rows = make_synthetic_table().assign(**{MODULUS: lambda rows: 150 + 2.5 * rows["W (at%)"]})
    points = (DesignPoint({"Mo": 0.4, "Nb": 0.3, "W": 0.3}, {}),)
    tuned_recipe = Recipe("ridge", {"tuned_by": "grid", "alpha": 30.0})
    study = replace(
        Study.open(rows, target=TARGET), recipe=tuned_recipe, shortlist=points, pinned=points
    )
    restore_study(page, server, study)

    def get_shortlist_predictions(unit):
        navigate_to(page, "Candidates")
        click_by_role(page, "Shortlist", "tab")
        return list(download_table(page)[f"prediction ({unit})"])

    open_page(page, "/features")
    assert get_shortlist_predictions("HV") == approximate_predictions(study, [points[0].formula])
    navigate_to(page, "Features")
    click_by_role(page, "Adopt with Ridge")
    navigate_to(page, "Models")
    expect(page.get_by_text("the scores here flatter")).to_be_visible()

    navigate_to(page, "Data")
    select_option(page, "Target", MODULUS)
    study = replace(study, recipe=Recipe("ridge")).with_target(MODULUS)
    assert get_shortlist_predictions("GPa") == approximate_predictions(study, [points[0].formula])
    navigate_to(page, "Models")
    expect(page.get_by_text(f"{MODULUS} · 40 measurements · In use: Ridge")).to_be_visible()
    expect(page.get_by_text("the scores here flatter")).to_have_count(0)
    navigate_to(page, "Explore")
    click_by_role(page, "Pinned alloys (1)", "radio")
    assert list(
        download_chart_table(page, "data-pinned")["prediction (GPa)"]
    ) == approximate_predictions(study, [points[0].formula])

    navigate_to(page, "Data")
    binary = pd.DataFrame({"Alloy": [f"Ti{x}Zr{100 - x}" for x in range(10, 100, 10)]})
    binary[TARGET] = range(200, 290, 10)
    upload_table(page, "binary.csv", binary.to_csv(index=False).encode())
    navigate_to(page, "Explore")
    assert get_amounts(page) == {"Ti": 50, "Zr": 50}
    assert get_displayed_value(page) == pytest.approx(240, abs=3)
    expect(page.get_by_role("radio", name="Pinned alloys (0)")).to_be_visible()

    click_by_role(page, "Study:")
    click_by_role(page, "Back to table.csv")
    page.keyboard.press("Escape")
    assert get_shortlist_predictions("GPa") == approximate_predictions(study, [points[0].formula])


def test_saved_alloy_with_unmeasured_element_cannot_open_in_explore(page, server):
    points = (DesignPoint({"Mo": 0.5, "Ti": 0.5}, {"temperature": 800.0}),)
    restore_study(
        page, server, replace(Study.open(make_synthetic_table()), shortlist=points, pinned=points)
    )
    open_page(page, "/")
    click_by_role(page, "Pinned alloys (1)", "radio")
    expect(page.get_by_role("button", name="Show", exact=True)).to_be_disabled()
    navigate_to(page, "Candidates")
    click_by_role(page, "Shortlist", "tab")
    assert list(download_table(page)["support"]) == ["outside"]
    expect(page.get_by_role("button", name="Open in Explore")).to_be_disabled()
