"""The Data page, in Chromium, on the real server."""

import io
from dataclasses import replace

import openpyxl
import pandas as pd
from playwright.sync_api import expect

from hea_core.datasets.added_measurements import Measurement
from tests.browser.actions import (
    click_by_role,
    correct_first_value,
    open_page,
    restore_study,
    select_option,
)
from tests.browser.driver import download_file, navigate_to, upload_table, wait_until_idle
from tests.tables.helpers import build_workbook

MARKDOWN_IMAGE = "![x](http://127.0.0.1:9/x.png)"


def build_irregular_workbook():
    """Return 20 alloys, a duplicate and a wrong-unit row, under a title and two header rows."""
    rows = [
        [
            f"S{i}",
            10 + 2 * i,
            "Bal.",
            5 + 7 * i % 23,
            f"{300 + 9 * i + i % 3 * 11} ± 8",
            "AB"[i % 2],
        ]
        for i in range(20)
    ]
    header = [
        ["Sample", "Composition", None, None, "Hardness", "Furnace"],
        [None, "Mo", "Nb", "W", "HV"],
    ]
    table = [
        ["Buttons of May"],
        [],
        *header,
        *rows,
        [],
        rows[0],
        ["S21", 30, "Bal.", 30, 5200, "A"],
    ]
    return build_workbook({"Notes": [["Arc melted five times"]], "Results": table})


def toggle_switch(page, title):
    page.get_by_text(title, exact=True).click()
    wait_until_idle(page)


def expect_row_count(page, rows):
    expect(page.get_by_text(f"from {rows} rows")).to_be_visible()


def test_irregular_workbook_is_read_cleaned_and_explored(page):
    open_page(page, "/data")
    upload_table(page, "buttons.xlsx", build_irregular_workbook())
    click_by_role(page, "Weight percent (wt%)")
    expect_row_count(page, 20)
    select_option(page, "Role of Furnace", "Condition")

    click_by_role(page, "Cleaning", "tab")
    toggle_switch(page, "Merge copied rows")
    expect_row_count(page, 21)
    toggle_switch(page, "Merge copied rows")
    expect_row_count(page, 20)
    expect(page.get_by_text("on 21 → 20 rows").last).to_be_visible()
    toggle_switch(page, "Take a blank test temperature as room temperature")

    navigate_to(page, "Candidates")
    navigate_to(page, "Data")
    expect(page.get_by_role("switch", name="Merge copied rows")).to_be_checked()
    expect(page.get_by_role("switch", name="Take a blank test")).not_to_be_checked()
    cleaned_table = download_file(page, page.get_by_role("button", name="Cleaned table, CSV"))
    cleaned_table = pd.read_csv(io.BytesIO(cleaned_table))
    assert cleaned_table["Furnace"].tolist() == ["A", "B"] * 10
    assert round(cleaned_table.loc[0, "W (at%)"], 2) == 2.6  # 5 wt%
    log = download_file(page, page.get_by_role("button", name="Log, CSV")).decode()
    assert "a copy of line 5" in log
    assert "5,200 HV, probably in MPa" in log

    click_by_role(page, "Explore this data", "link")
    expect(page.get_by_role("slider", name="Nb").first).to_be_visible()
    expect(page.get_by_text("Furnace").first).to_be_visible()
    expect(page.get_by_text("HV").first).to_be_visible()


def test_invalid_upload_leaves_study_unchanged(page):
    open_page(page, "/data")
    upload_table(page, "towns.csv", b"Town,Population\nOslo,700000\nBern,130000\n")
    expect(page.get_by_role("alert")).to_contain_text("No composition was found")
    click_by_role(page, "Discard this file")
    expect_row_count(page, 395)


def test_pasted_table_accepts_cell_correction_and_undo(page):
    open_page(page, "/data")
    rows = "".join(f"Mo{x}W{100 - x}\t{400 + x},5\n" for x in range(10, 80, 10))
    click_by_role(page, "Paste cells")
    page.get_by_label("Cells copied from a spreadsheet").fill(
        f"Alloy\tHV\n{rows}Mo80W20\t480-490\n"
    )
    click_by_role(page, "Read these cells")
    page.keyboard.press("Escape")
    expect_row_count(page, 7)

    correct_first_value(page, "485")
    expect_row_count(page, 8)
    click_by_role(page, "Undo the last correction")
    expect_row_count(page, 7)


def test_column_question_and_route_regrouping(page):
    routes = ["as-cast", "arc melted", "annealed"]
    rows = "".join(
        f"Mo{x}W{100 - x},{routes[x % 3]},{gas},{400 + x + 9 * len(gas)}\n"
        for x in range(10, 16)
        for gas in ("air", "argon")
    )
    open_page(page, "/data")
    upload_table(page, "gas.csv", f"Alloy,Processing,Gas,HV\n{rows}".encode())
    click_by_role(page, "Use 'Gas'")
    expect(page.get_by_text("Conditions: Processing; Gas.")).to_be_visible()

    click_by_role(page, "Routes", "tab")
    page.get_by_test_id("stDataFrame").dblclick(position={"x": 60, "y": 52})
    page.locator("#portal").get_by_text("as-cast", exact=True).click()
    expect(page.get_by_text("Rows by route: as-cast 8, annealed 4")).to_be_visible()
    click_by_role(page, "Undo all regrouping")
    expect(page.get_by_text("arc melted 4")).to_be_visible()


def test_added_results_are_counted_only_for_their_target(page, server, strength):
    added = Measurement({"Mo": 0.5, "W": 0.5}, strength.dataset.quantity.key, 900.0)
    restore_study(page, server, replace(strength, added=(added,)))
    open_page(page, "/data")
    expect(page.get_by_text("1 of your added results included")).to_be_visible()
    select_option(page, "Target", "Hardness (HV)")
    expect_row_count(page, 68)
    expect(page.get_by_text("added results included")).to_have_count(0)


def test_markup_in_table_is_escaped(page):
    header = ["Alloy", f"<b>H</b> {MARKDOWN_IMAGE}", "Processing", "=1+1"]
    rows = [
        [
            f"Mo{x}Nb{100 - x}",
            5 + x / 50,
            [MARKDOWN_IMAGE, "<b>cast</b>", "=1+1"][x % 3],
            x % 4 or None,
        ]
        for x in range(10, 90, 5)
    ]
    open_page(page, "/data")
    upload_table(
        page, "lab.xlsx", build_workbook({"<b>S": [header, *rows, [MARKDOWN_IMAGE, 6, "=1+1", 1]]})
    )
    select_option(page, "Target", "<b>H</b>")

    def assert_markup_is_escaped():
        assert page.locator('img[src*="x.png"], a[href*="x.png"]').count() == 0
        assert page.locator("b", has_text="cast").count() == 0

    for tab in ("Columns", "Rows", "Overview", "Cleaning"):
        click_by_role(page, tab, "tab")
        assert_markup_is_escaped()
        if tab == "Overview":
            expect(page.locator(".xtitle").first).to_contain_text("<b>H</b>")
    workbook = download_file(page, page.get_by_role("button", name="Cleaned table, xlsx"))
    cells = [cell for row in openpyxl.load_workbook(io.BytesIO(workbook)).active for cell in row]
    assert {cell.data_type for cell in cells if cell.value == "=1+1"} == {"s"}
    text = download_file(page, page.get_by_role("button", name="Cleaned table, CSV")).decode()
    assert ",'=1+1," in text
    assert ",=1+1" not in text

    for name in ("Explore", "Candidates", "Models", "Features", "Explain"):
        navigate_to(page, name)
        assert_markup_is_escaped()
    assert not [url for url in page.requested_urls if "x.png" in url]
