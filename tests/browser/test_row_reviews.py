"""Suspect values, exclusions, the composition switch and melting losses, in Chromium."""

from playwright.sync_api import expect

from tests.browser.actions import click_by_role, open_page
from tests.browser.driver import navigate_to, upload_table, wait_until_idle
from tests.tables.helpers import FIXTURE_DIRECTORY


def upload_buttons(page):
    open_page(page, "/data")
    upload_table(page, "buttons.xlsx", (FIXTURE_DIRECTORY / "buttons.xlsx").read_bytes())


def click_first(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()
    wait_until_idle(page)


def test_suspect_values_can_be_reviewed_and_restored(page):
    upload_buttons(page)
    expect(page.get_by_text("2 suspect values.")).to_be_visible()
    click_first(page, "Correct")
    expect(page.get_by_text("The Rows tab can undo that.")).to_be_visible()
    click_first(page, "Exclude")
    click_first(page, "Confirm")
    page.get_by_text("Rows that you reviewed: 1 excluded, 1 confirmed").click()
    expect(page.get_by_text("20 of 21 rows are usable")).to_be_visible()
    click_first(page, "Restore")
    click_first(page, "Undo")
    expect(page.get_by_text("2 suspect values.")).to_be_visible()

    click_by_role(page, "Rows", role="tab")
    selector = page.get_by_role("combobox", name="Rows to exclude")
    selector.evaluate("element => element.scrollIntoView({block: 'center'})")
    wait_until_idle(page)
    selector.click()
    selector.press_sequentially("RH-12")
    page.get_by_role("option", name="RH-12").click()
    page.keyboard.press("Escape")
    page.get_by_role("textbox", name="Reason").fill("cracked")
    click_first(page, "Exclude rows")
    expect(page.get_by_text("Rows that you reviewed: 1 excluded")).to_be_visible()


def test_measured_composition_enables_loss_allowance(page):
    upload_buttons(page)
    page.get_by_text("Measured composition", exact=True).click()
    wait_until_idle(page)
    click_by_role(page, "Losses", role="tab")
    expect(page.get_by_text("beside the ingot mass")).to_be_visible()
    navigate_to(page, "Candidates")
    click_by_role(page, "Next experiments", role="tab")
    page.get_by_text("Allow for losses").click()
    expect(page.get_by_text("The allowance for losses is applied")).to_be_visible(timeout=60_000)
