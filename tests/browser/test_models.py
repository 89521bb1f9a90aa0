import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser import driver
from tests.browser.actions import download_table, select_option
from tests.browser.explore_page import get_displayed_value, get_prediction_card


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
    expect(page.get_by_role("tab", name=name)).to_have_attribute("aria-selected", "true")


def get_metric(page, label):
    box = page.get_by_test_id("stMetric").filter(has_text=label)
    return box.get_by_test_id("stMetricValue")


def open_comparison(page):
    driver.navigate_to(page, "Models")
    open_tab(page, "Compare models")
    driver.wait_until_idle(page)


def start_comparison(page):
    page.get_by_role("button", name="Compare").click()


def test_comparison_persists_and_adopted_model_updates_explore(page, run_cli):
    page.goto("/")
    expect(get_prediction_card(page)).to_be_visible()
    initial_value = get_prediction_card(page).get_attribute("data-value")

    open_comparison(page)
    start_comparison(page)
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    driver.navigate_to(page, "Explore")
    page.reload()
    expect(get_prediction_card(page)).to_have_attribute("data-value", initial_value)
    driver.navigate_to(page, "Models")

    page_table = download_table(page).drop(columns="seconds")
    cli_table = run_cli("compare", "strength").table.drop(columns="seconds")
    pd.testing.assert_frame_equal(page_table, cli_table)
    paper_r2 = page_table[page_table["model"] == "strength_paper"].set_index("split")["r2"]
    assert paper_r2.to_dict() == pytest.approx({"alloys": 0.73, "rows": 0.86}, abs=0.03)

    # The table is a canvas: the header and each row are 30 pixels high, the buttons leftmost.
    row_index = page_table["model"].tolist().index("forest")
    leaderboard = page.get_by_test_id("stDataFrame")
    position = {"x": 35, "y": 35 + 30 * row_index + 15}
    leaderboard.hover(position=position)
    leaderboard.click(position=position, delay=100)
    expect(page.get_by_text("In use: Random forest")).to_be_visible()
    expect(get_metric(page, "R², whole alloys")).to_have_text(f"{page_table['r2'][row_index]:.2f}")
    driver.navigate_to(page, "Explore")
    expect(get_prediction_card(page)).not_to_have_attribute("data-value", initial_value)

    driver.navigate_to(page, "Models")
    page.get_by_role("button", name="Use a model").click()
    page.get_by_role("menuitem", name="Default model").click()
    expect(page.get_by_text("In use: Default model")).to_be_visible()
    driver.navigate_to(page, "Explore")
    assert get_displayed_value(page) == float(initial_value)


def test_cancelled_comparison_keeps_completed_rows(page):
    page.goto("/")
    open_comparison(page)
    page.get_by_text("Grid + Bayesian").click()
    driver.wait_until_idle(page)
    start_comparison(page)
    expect(page.get_by_test_id("stDataFrame")).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("Comparing: cancelled")).to_be_visible()
    expect(page.get_by_test_id("stDataFrame")).to_contain_text("Default model")
    expect(page.get_by_test_id("stDataFrame")).not_to_contain_text("LightGBM")


def test_default_view_shows_scores_and_diagnostics(page):
    page.goto("/models")
    expect(get_metric(page, "Noise floor")).to_have_text("188 MPa")
    grouped_r2, random_r2 = (
        float(get_metric(page, f"R², {split}").inner_text())
        for split in ("whole alloys", "random rows")
    )
    assert 0.7 < grouped_r2 < random_r2
    expect(page.get_by_text("excess kurtosis")).to_be_visible()
    for tab, text in {
        "Where it errs": "Error by temperature",
        "Learning curve": "Rows trained on",
        "Interval coverage": "of 395 measurements",
    }.items():
        open_tab(page, tab)
        expect(page.get_by_text(text)).to_be_visible()
        driver.wait_until_idle(page)

    open_tab(page, "Predicted against measured")
    select_option(page, "Held out from training", "Whole publications")
    expect(get_metric(page, "RMSE, whole publications")).to_contain_text("MPa")
