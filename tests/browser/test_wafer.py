from playwright.sync_api import expect

from tests.browser.actions import click_by_role, download_chart_table, download_table, open_page
from tests.browser.driver import navigate_to


def test_films_have_wafer_maps_and_next_region(film_page, films):
    open_page(film_page, "/data")
    click_by_role(film_page, "Wafer", "tab")
    expect(film_page.get_by_text("position is confounded with composition")).to_be_visible()
    residuals = download_chart_table(film_page, "data-wafer-residual")
    assert list(residuals) == ["Position x", "Position y", "Residual (GPa)"]
    assert len(residuals) == 311
    navigate_to(film_page, "Candidates")
    click_by_role(film_page, "Next experiments", "tab")
    expect(film_page.get_by_text("Deposit a wafer centred on")).to_be_visible()
    table = download_table(film_page)
    assert list(table["formula"]) == list(films.suggest_experiments()["formula"])
    assert table.filter(like="(g)").empty
