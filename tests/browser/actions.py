"""User actions for any page. Each waits until the page is idle."""

import io

import pandas as pd

from hea_core.persistence import study_file
from hea_core.ui import cookie
from tests.browser.driver import download_file, wait_until_idle


def open_page(page, url):
    page.goto(url)
    wait_until_idle(page)


def restore_study(page, server, study):
    """Store `study` as the autosave of `page`'s session, and return the file's path."""
    token = cookie.create_token()
    directory = server.directory / "work" / "visitors"
    directory.mkdir(parents=True, exist_ok=True)
    path = directory / f"{token}.study.hea"
    path.write_bytes(study_file.serialize_study(study, with_predictions=False))
    page.context.add_cookies([{"name": cookie.COOKIE_NAME, "value": token, "url": server.url}])
    return path


def click_by_role(page, name, role="button", exact=False):
    page.get_by_role(role, name=name, exact=exact).first.click()
    wait_until_idle(page)


def select_option(page, label, option):
    box = page.get_by_role("combobox", name=label)
    box.evaluate("box => box.scrollIntoView({block: 'center'})")  # Scrolling closes an open menu.
    wait_until_idle(page, 150)
    box.click()
    box.fill(option)
    click_by_role(page, option, "option")


def enter_value(page, label, value, role="spinbutton"):
    box = page.get_by_role(role, name=label).first
    box.fill(str(value))
    box.press("Enter")
    wait_until_idle(page)


def select_row(page, row):
    """Select `row` by position: the table is a canvas with a 35 px header and 30 px rows."""
    page.get_by_test_id("stDataFrame").first.click(position={"x": 16, "y": 50 + 30 * row})
    wait_until_idle(page)


def download_table(page, name="Download CSV"):
    content = download_file(page, page.get_by_role("button", name=name))
    return (
        pd.read_csv(io.BytesIO(content))
        if "CSV" in name
        else pd.read_excel(io.BytesIO(content), engine="openpyxl")
    )


def download_chart_table(page, key):
    """Download and parse the CSV of the button with the widget key `key`."""
    return pd.read_csv(
        io.BytesIO(download_file(page, page.locator(f".st-key-{key} button:visible")))
    )


def correct_first_value(page, text, column_index=4):
    """Set the first target cell on the Data page to `text`. Excluded rows are listed first."""
    click_by_role(page, "Rows", "tab")
    page.get_by_test_id("stDataFrame").click(position={"x": 20, "y": 52})
    for _ in range(column_index):  # Move past the read-only columns to the raw cell.
        page.wait_for_timeout(200)
        page.keyboard.press("ArrowRight")
    page.wait_for_timeout(200)
    page.keyboard.press("Enter")
    page.locator("#portal textarea").fill(text)
    page.keyboard.press("Enter")
    wait_until_idle(page)
