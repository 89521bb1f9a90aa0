"""Repeated readings on the Data page, in Chromium, on the real server."""

from playwright.sync_api import expect

from tests.browser.actions import click_by_role, correct_first_value, open_page, select_option
from tests.browser.driver import upload_table
from tests.tables.helpers import FIXTURE_DIRECTORY


def test_series_is_averaged_corrected_and_plotted(page):
    open_page(page, "/data")
    upload_table(page, "indents.csv", (FIXTURE_DIRECTORY / "indent_columns.csv").read_bytes())
    expect(page.get_by_text("21 specimens, 105 readings")).to_be_visible()

    select_option(page, "Role of HV1", "Ignored")
    expect(page.get_by_text("21 specimens, 84 readings")).to_be_visible()
    correct_first_value(page, "cracked", column_index=5)  # This table has a Specimen column.
    expect(page.get_by_text("21 specimens, 83 readings")).to_be_visible()

    click_by_role(page, "Overview", "tab")
    expect(page.get_by_text("Scatter within specimens")).to_be_visible()
    expect(page.locator(".errorbars").first.locator(".errorbar")).to_have_count(21)
