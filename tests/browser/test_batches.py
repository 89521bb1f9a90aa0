import pytest
from playwright.sync_api import expect

from tests.browser.actions import click_by_role, download_table, open_page
from tests.browser.driver import Server, navigate_to, upload_table, wait_until_idle
from tests.laboratory import BUTTONS_PATH, ELEMENTS, build_button_row, edit_buttons

HARDNESS_VALUES = [576, 558, 590, 541, 480]


def open_next_experiments(page):
    navigate_to(page, "Candidates")
    click_by_role(page, "Next experiments", "tab")


def test_buttons_go_through_two_batches(open_session, tmp_path):
    with Server(tmp_path, HEA_DATA_DIR=None) as server:
        page = open_session(server)
        open_page(page, "/data")
        upload_table(page, "buttons.xlsx", BUTTONS_PATH.read_bytes())
        page.get_by_text("Measured composition").click()
        wait_until_idle(page)
        open_next_experiments(page)
        first_batch = download_table(page)
        assert len(first_batch) == 5
        click_by_role(page, "Start this batch")

        server.restart()
        open_page(page, "/data")
        new_rows = [
            build_button_row(
                f"RH-{19 + row}",
                {element: alloy.get(f"{element} (at%)", 0) for element in ELEMENTS},
                HARDNESS_VALUES[row],
            )
            for row, alloy in enumerate(first_batch.to_dict("records"))
        ]
        content = edit_buttons(lambda rows: [*rows, *new_rows])
        upload = {"name": "week 2.xlsx", "mimeType": "application/octet-stream", "buffer": content}
        page.locator('[class*="st-key-data-upload"] input').set_input_files(upload)
        expect(page.get_by_text("5 rows added, 0 changed and 0 removed.")).to_be_visible()
        wait_until_idle(page)
        click_by_role(page, "Update this study")
        expect(page.get_by_role("heading", name="week 2.xlsx")).to_be_visible()
        expect(page.get_by_role("radio", name="Measured composition")).to_be_checked()

        open_next_experiments(page)
        comparison = download_table(page, "Comparison as CSV")
        assert comparison["formula"].tolist() == first_batch["formula"].tolist()
        assert comparison["measured"].tolist() == HARDNESS_VALUES
        predictions = first_batch["prediction (HV)"]
        assert comparison["prediction"].tolist() == pytest.approx(predictions.tolist())
        residuals = predictions - HARDNESS_VALUES
        assert comparison["residual"].tolist() == pytest.approx(residuals.tolist(), abs=1e-3)
        expect(page.get_by_text("Batch by batch")).to_be_visible()
        expect(page.get_by_role("button", name="Start this batch")).to_be_visible()
        second_batch = download_table(page)
        assert len(set(second_batch["formula"]) - set(first_batch["formula"])) == 5

        click_by_role(page, "Undo")
        click_by_role(page, "Next experiments", "tab")
        expect(page.get_by_text("Batch in progress: 5 left to measure.")).to_be_visible()
