import re

import pytest
from playwright.sync_api import expect

from hea_core.design.pareto import pareto_front
from hea_core.design.ranking import rank
from hea_core.design.search import Limit, Search
from tests.browser.actions import (
    click_by_role,
    download_table,
    enter_value,
    select_option,
    select_row,
)
from tests.browser.driver import navigate_to, wait_until_idle


def open_candidates(page):
    page.goto("/candidates")
    wait_until_idle(page)
    expect(page.get_by_text("alloys of the grid")).to_be_visible()


def test_default_ranking_is_shown_and_unsupported_alloys_are_optional(page, strength):
    open_candidates(page)
    expect(page.get_by_role("button", name="Download CSV")).to_be_in_viewport()
    expect(page.get_by_text("The data cannot tell these 50 alloys apart")).to_be_visible()
    actual, expected = download_table(page), rank(strength.model).table()
    assert list(actual["formula"]) == list(expected["formula"])
    assert list(actual["prediction (MPa)"]) == pytest.approx(list(expected["prediction (MPa)"]))
    assert "outside" not in set(actual["support"])

    enter_value(page, "Max density", 9)
    expect(page.get_by_text("Relax “Density ≤ 9 g/cm³”")).to_be_visible()
    click_by_role(page, "Show the rest, labelled")
    assert set(download_table(page)["support"]) == {"outside"}
    expect(page.get_by_text("a search finds a model's errors first")).to_be_visible()

    enter_value(page, "Max density", 5)
    expect(page.get_by_text("Relax “Density ≤ 5 g/cm³”")).to_be_visible()
    click_by_role(page, "Clear constraints")
    assert len(download_table(page)) == 50


def test_pareto_selection_is_shortlisted_and_exported_with_constraints(page, strength):
    open_candidates(page)
    enter_value(page, "Test temperature", 1000)
    enter_value(page, "Max density", 13)
    page.get_by_text("Composition", exact=True).click()
    enter_value(page, "W min (at%)", 15)
    click_by_role(page, "Trade-offs", "tab")
    expect(page.get_by_text("Held-out R²")).to_be_visible()
    search = Search(
        conditions={"temperature": 1000},
        limits={"density": Limit(high=13)},
        bounds={"W": Limit(low=15)},
    )
    front = pareto_front(strength.model, search).table()
    assert list(download_table(page, "Front as CSV")["formula"]) == list(front["formula"])

    page.locator(".nsewdrag").evaluate("plot => plot.scrollIntoView({block: 'center'})")
    plot = page.locator(".nsewdrag").bounding_box()
    page.mouse.move(plot["x"] + 3, plot["y"] + 3)
    page.mouse.down()
    page.mouse.move(plot["x"] + 0.4 * plot["width"], plot["y"] + plot["height"] - 3, steps=5)
    page.mouse.up()
    label = page.get_by_text(re.compile(r"Chosen \d+ as CSV")).first.inner_text()
    selection = download_table(page, label)
    assert 0 < len(selection) < len(front)
    assert list(selection["formula"]) == list(front["formula"][-len(selection) :])

    click_by_role(page, f"Add {len(selection)} to shortlist")
    page.reload()
    wait_until_idle(page)
    click_by_role(page, "Shortlist", "tab")
    enter_value(page, "Ingot (g)", 50)
    select_row(page, 0)
    click_by_role(page, "Remove ticked")
    shortlist = download_table(page, "Download xlsx")
    assert list(shortlist["formula"]) == list(selection["formula"][1:])
    assert list(shortlist["prediction (MPa)"]) == pytest.approx(
        list(selection["prediction (MPa)"][1:]), 1e-4
    )
    assert list(shortlist["W (g)"]) == pytest.approx(list(shortlist["W (wt%)"] / 2), abs=0.001)
    assert (shortlist["W (at%)"] >= 15).all()
    assert (shortlist["Density (g/cm³)"] <= 13).all()
    assert (shortlist["Test temperature (°C)"] == 1000).all()


def test_pareto_front_accepts_second_target_and_temperature(page):
    open_candidates(page)
    click_by_role(page, "Trade-offs", "tab")
    select_option(page, "Second objective", "Compressive strain")
    expect(page.get_by_text("Held-out R²")).to_have_count(2)
    select_option(page, "Third objective", "Yield strength")
    expect(page.get_by_text("Held-out R²")).to_have_count(3)
    front = download_table(page, "Front as CSV")
    strengths = front.filter(regex=r"^Yield strength at \d+ °C \(MPa\)$")
    assert (strengths.iloc[:, 0] > strengths.iloc[:, 1]).all()
    assert (front["Compressive strain at 25 °C (%)"] > 0).all()


def test_batch_results_update_model(page):
    open_candidates(page)
    page.get_by_text("Grid and variety").click()
    select_option(page, "Step (at%)", "10")
    click_by_role(page, "Next experiments", "tab")
    batch = download_table(page)
    assert len(batch) == 5
    assert list(batch.filter(regex=r"^[A-Z].? \(g\)").sum(axis=1)) == pytest.approx([20] * 5, 1e-4)
    click_by_role(page, "Add all to shortlist")

    template = download_table(page, "Blank form CSV")
    template.iloc[0, -1] = 2400
    upload = {
        "name": "lab.csv",
        "mimeType": "text/csv",
        "buffer": template.to_csv(index=False).encode(),
    }
    page.get_by_role("tabpanel").locator("input[type=file]").set_input_files(upload)
    click_by_role(page, "Add these 1 to the data")
    click_by_role(page, "Shortlist", "tab")
    select_option(page, "Alloy made", batch["formula"][1])
    page.get_by_role("spinbutton", name="Measured").fill("2300")
    click_by_role(page, "Add result")
    expect(page.get_by_text("Added so far: 2")).to_be_visible()
    updated_shortlist = download_table(page)
    assert list(updated_shortlist["support"][:2]) == ["inside", "inside"]
    assert updated_shortlist["prediction (MPa)"][0] > batch["prediction (MPa)"][0] + 100


def test_selected_film_opens_in_explore_and_limit_persists(film_page, films):
    open_candidates(film_page)
    enter_value(film_page, "Max density", 13)
    enter_value(film_page, "Alloys to list", 10)
    expected = rank(films.model, Search(top=10, limits={"density": Limit(high=13)})).table()
    assert list(download_table(film_page)["formula"]) == list(expected["formula"])
    select_row(film_page, 2)
    click_by_role(film_page, "Open in Explore")
    expect(film_page.get_by_role("spinbutton", name="Mo").first).to_have_value(
        re.compile(rf"^{expected['Mo (at%)'][2]:g}(\.0+)?$")
    )
    navigate_to(film_page, "Candidates")
    expect(film_page.get_by_role("spinbutton", name="Max density")).to_have_value("13")
