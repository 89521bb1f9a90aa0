from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from hea_core.datasets.design_points import DesignPoint
from hea_core.models.recipe import Recipe
from hea_core.study import Study
from tests.browser import driver
from tests.browser.actions import (
    click_by_role,
    download_chart_table,
    enter_value,
    open_page,
    restore_study,
)


def sum_contributions(table, unit):
    return table[f"base ({unit})"] + table.filter(like="SHAP of").sum(axis=1)


def test_temperature_ranks_first_and_shap_values_sum_to_prediction(page, strength):
    open_page(page, "/explain")
    expect(page.get_by_text("Test temperature counts most")).to_be_visible()
    values = download_chart_table(page, "download-shap-values-csv")
    predicted = strength.model.predict_mean(strength.dataset.samples)
    np.testing.assert_allclose(sum_contributions(values, "MPa"), predicted, atol=0.01)

    grouped_importance = download_chart_table(page, "data-importance")
    assert grouped_importance["feature"][0] == "temperature"
    page.get_by_text("Group correlated features").click()
    driver.wait_until_idle(page)
    assert (
        len(grouped_importance)
        < len(download_chart_table(page, "data-importance"))
        == len(strength.model.features)
    )


def test_clicking_point_explains_its_measurement(page):
    open_page(page, "/explain")
    values = download_chart_table(page, "download-shap-values-csv")
    row = int(values["SHAP of Test temperature (MPa)"].idxmax())
    points = page.locator(".st-key-chart-beeswarm .scatterlayer .trace").first.locator(".point")
    point = points.nth(1)  # The lowest and the highest are drawn first.
    point.hover(force=True)
    expect(page.locator(".hovertext")).to_contain_text(values["formula"][row])
    point.click(force=True)
    expect(page.get_by_text("and used in training")).to_be_visible()
    driver.wait_until_idle(page)
    waterfall = download_chart_table(page, "data-waterfall")
    assert waterfall["formula"][0] == values["formula"][row]
    assert sum_contributions(waterfall, "MPa")[0] == pytest.approx(
        values["prediction (MPa)"][row], abs=0.01
    )

    click_by_role(page, "Whole dataset", "tab")
    expect(page.get_by_text("Test temperature counts most")).to_be_visible()


def test_typed_formula_is_explained_at_given_temperature(page, strength):
    open_page(page, "/explain")
    click_by_role(page, "One alloy", "tab")
    click_by_role(page, "Typed", "radio")
    enter_value(page, "Formula", "MoXx", "textbox")
    expect(page.get_by_test_id("stAlertContentError")).to_contain_text("Xx")

    page.get_by_label("Test temperature").fill("1000")
    enter_value(page, "Formula", "HfNbTaTiZr", "textbox")
    expected = strength.predict(["HfNbTaTiZr"], {"temperature": 1000.0})["prediction"][0]
    assert sum_contributions(download_chart_table(page, "data-waterfall"), "MPa")[
        0
    ] == pytest.approx(expected, abs=0.01)
    paths = download_chart_table(page, "data-element-effects")
    assert set(paths["element"]) == {"Hf", "Nb", "Ta", "Ti", "Zr"}
    np.testing.assert_allclose(paths.loc[paths["current"], "prediction"], expected, atol=0.01)

    enter_value(page, "Formula", "MoNbRe", "textbox")
    expect(page.get_by_test_id("stAlertContentWarning")).to_contain_text("Re")
    assert set(download_chart_table(page, "download-swaps-csv")["support"]) == {"outside"}

    enter_value(page, "Formula", "Nb-30Ti-20W", "textbox")
    click_by_role(page, "at%", "radio")
    assert download_chart_table(page, "data-waterfall")["formula"][0] == "Nb50Ti30W20"


def test_linear_model_shows_coefficients_and_explains_shortlisted_alloy(page, server, strength):
    point = DesignPoint({"Mo": 0.4, "Nb": 0.3, "Ti": 0.3}, {"temperature": 800.0})
    study = replace(strength, recipe=Recipe("ridge"), shortlist=(point,))
    restore_study(page, server, study)
    open_page(page, "/explain")
    coefficients = download_chart_table(page, "data-coefficients").set_index("feature")
    assert -2 < coefficients.loc["temperature", "per_unit"] < -0.5

    click_by_role(page, "One alloy", "tab")
    click_by_role(page, "Shortlisted", "radio")
    expected = study.predict(["Mo40Nb30Ti30"], point.conditions)["prediction"][0]
    assert sum_contributions(download_chart_table(page, "data-waterfall"), "MPa")[
        0
    ] == pytest.approx(expected, abs=0.01)


def test_constant_model_reports_zero_shap_values(page, server, strength):
    restore_study(page, server, replace(strength, recipe=Recipe("mean")))
    open_page(page, "/explain")
    expect(page.get_by_text("every SHAP value is zero")).to_be_visible()
    click_by_role(page, "One alloy", "tab")
    assert (download_chart_table(page, "download-swaps-csv")["change"] == 0).all()
    click_by_role(page, "Shortlisted", "radio")
    expect(page.get_by_text("The shortlist is empty")).to_be_visible()


def test_large_table_reports_sample_size_and_explains_any_row(page, server):
    percentages = np.random.default_rng(0).dirichlet(np.ones(3), 3000) * 100
    table = pd.DataFrame(percentages, columns=["Mo", "Nb", "W"])
    table["Hardness (HV)"] = 200 + 3 * table["W"]
    study = replace(Study.open(table, basis="at"), recipe=Recipe("ridge"))
    restore_study(page, server, study)
    open_page(page, "/explain")
    expect(page.get_by_text("A random sample of 1,000 of the 3,000")).to_be_visible()

    click_by_role(page, "One alloy", "tab")
    click_by_role(page, "Measured", "radio")
    enter_value(page, "Row of your file", study.dataset.lines[1234])
    assert (
        download_chart_table(page, "data-waterfall")["formula"][0]
        == study.dataset.alloys.formulas()[1234]
    )


def test_replacing_nb_with_w_raises_film_hardness(film_page):
    open_page(film_page, "/explain")
    click_by_role(film_page, "One alloy", "tab")
    swaps = download_chart_table(film_page, "download-swaps-csv").set_index("swap")
    assert swaps.loc["5 at% W in place of Nb", "change"] > 0.05
    assert swaps.loc["5 at% W in place of Nb", "unit"] == "GPa"
