import pytest
from playwright.sync_api import expect

from hea_core.papers.reproduce import HEADLINE_KEY, PAPERS
from hea_core.quantities import format_number
from hea_core.ui.papers.details import TABS
from tests.browser import driver
from tests.browser.actions import click_by_role, download_table


def test_every_section_has_a_tab():
    for key, paper in PAPERS.items():
        tab_sections = [section for sections in TABS[key].values() for section in sections]
        assert sorted([HEADLINE_KEY, *tab_sections]) == sorted(paper.section_builders)


def test_strength_paper_runs_without_film_data_and_matches_export(page):
    page.goto("/papers")
    driver.wait_until_idle(page)
    expect(page.get_by_role("button", name="Download the film data")).to_be_visible()

    exported_table = download_table(page)
    r2, rmse = exported_table.iloc[0], exported_table.iloc[1]
    assert r2["ours"] == pytest.approx(0.87, abs=0.02)
    cells = page.locator(".st-key-headline-strength tbody tr").first.locator("td")
    expect(cells).to_have_text(
        [f"{r2[column]:.2f}" for column in ("published", "ours", "default_model")]
        + [format_number(rmse[column]) for column in ("published", "ours", "default_model")]
        + ["✓ Agrees"]
    )
    page_text = ""
    for tab in TABS["strength"]:
        click_by_role(page, tab, "tab")
        page_text += page.get_by_test_id("stMain").inner_text()
    for text in {*exported_table["item"], *exported_table["reason"].dropna()}:
        assert text in page_text


def test_loaded_pipeline_persists_after_reload(page):
    page.goto("/papers")
    page.get_by_role("button", name="Load as the current study").click()
    expect(page.get_by_role("button", name="This is the current study")).to_be_disabled()
    page.reload()
    expect(page.get_by_role("button", name="This is the current study")).to_be_disabled()
    driver.navigate_to(page, "Features")
    expect(page.get_by_text("450 measurements")).to_be_visible()


def test_uploaded_film_file_starts_film_reproduction(
    open_session, external_data_directory, tmp_path
):
    with driver.Server(tmp_path, HEA_DATA_DIR=None) as server:
        page = open_session(server)
        page.goto("/papers")
        card = page.locator(".st-key-headline-film")
        invalid_file = {"name": "films.xlsx", "mimeType": "text/plain", "buffer": b"not the films"}
        card.locator("input[type=file]").set_input_files(invalid_file)
        expect(card).to_contain_text("This is not the film file")

        card.locator("input[type=file]").set_input_files(
            external_data_directory / "monbtaw_films.xlsx"
        )
        expect(card.get_by_role("row", name="Ridge on all 20, random rows")).to_contain_text(
            "Agrees"
        )
        page.get_by_text("Film paper in detail").click()
        # The tab is available while the grid searches are still running.
        page.get_by_role("tab", name="DBSCAN").click()
        expect(page.get_by_text("It removes 11 films")).to_be_visible()

        card.get_by_role("button", name="Load as the current study").click()
        expect(page.get_by_role("button", name="Study: Mo-Nb-Ta-W films")).to_be_visible()
        page.get_by_test_id("stHeader").get_by_role("link", name="Features").click()
        expect(page.get_by_text("300 measurements")).to_be_visible()
