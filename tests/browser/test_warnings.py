"""Warnings and goals that a page displays above its results."""

import io

import pandas as pd
from playwright.sync_api import expect

from tests.browser import driver
from tests.design.test_default_lists import INPUTS


def upload_input(page, name):
    page.goto("/")
    driver.wait_until_idle(page)
    driver.navigate_to(page, "Data")
    driver.upload_table(page, name, (INPUTS / name).read_bytes())


def test_lack_of_skill_is_first_alert_on_prediction_pages(page):
    upload_input(page, "no_skill_unwarned.csv")
    for name in ("Explore", "Candidates", "Explain"):
        driver.navigate_to(page, name)
        expect(page.get_by_test_id("stAlert").first).to_contain_text("no better than the mean")


def test_mass_gain_is_minimised_on_page_and_in_download(page):
    upload_input(page, "oxidation_default_goal.csv")
    driver.navigate_to(page, "Candidates")
    expect(page.get_by_text("Minimise Oxidation mass gain")).to_be_visible()
    content = driver.download_file(page, page.get_by_role("button", name="Download CSV"))
    table = pd.read_csv(io.BytesIO(content))
    assert table["prediction (mg/cm2)"].is_monotonic_increasing
    assert table["goal"][0].startswith("Minimise")
