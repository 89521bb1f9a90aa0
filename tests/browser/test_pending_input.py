"""Downloads and navigation apply input that was typed but not yet submitted."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from hea_core.design.search import Limit, Search
from hea_core.persistence import study_file
from tests.browser.actions import (
    click_by_role,
    download_table,
    open_page,
    restore_study,
    select_row,
)
from tests.browser.driver import download_file, navigate_to, wait_until_idle
from tests.browser.explore_page import (
    get_number_input,
    get_prediction_card,
    get_slider,
    get_thumb_position,
)
from tests.samples import make_synthetic_study


def type_number(page, label, value):
    page.get_by_role("spinbutton", name=label).first.fill(str(value))


def test_download_applies_limit_bound_and_mass_typed_without_enter(page, server):
    study = replace(make_synthetic_study(), search=Search(step=2.0, top=10))
    restore_study(page, server, study)
    open_page(page, "/candidates")
    limits, bounds = {"density": Limit(high=12)}, {"Nb": Limit(low=36)}
    unlimited = list(study.rank()["formula"])
    limited = list(study.rank(limits=limits)["formula"])
    bounded = list(study.rank(limits=limits, bounds=bounds)["formula"])
    assert unlimited != limited != bounded

    type_number(page, "Max density", 12)
    assert list(download_table(page)["formula"]) == limited
    page.get_by_text("Composition", exact=True).click()
    type_number(page, "Nb min (at%)", 36)
    assert list(download_table(page, "Download xlsx")["formula"]) == bounded

    click_by_role(page, "Next experiments", "tab")
    type_number(page, "Ingot (g)", 50)
    assert set(download_table(page)["ingot (g)"]) == {50}
    type_number(page, "Ingot (g)", 0)
    page.get_by_role("button", name="Download CSV").click()
    expect(page.get_by_text("Nothing was downloaded: correct the number")).to_be_visible()
    type_number(page, "Ingot (g)", 50)
    type_number(page, "Max density", 1)
    page.get_by_role("button", name="Download CSV").click()
    expect(page.get_by_text("no longer has that result")).to_be_visible()


def test_download_of_pareto_front_has_only_selected_rows(page, server):
    restore_study(page, server, replace(make_synthetic_study(), search=Search(step=5.0)))
    open_page(page, "/candidates")
    click_by_role(page, "Trade-offs", "tab")
    front = download_table(page, "Front as CSV")
    select_row(page, 1)
    select_row(page, 3)
    assert list(download_table(page, "Chosen 2 as CSV")["formula"]) == list(
        front["formula"][[1, 3]]
    )


def test_explain_uses_pending_explore_input(page):
    open_page(page, "/explain")
    click_by_role(page, "One alloy", "tab")
    explain_link = page.get_by_test_id("stHeader").get_by_role("link", name="Explain")
    navigate_to(page, "Explore")
    get_number_input(page, "W").fill("40")
    explain_link.click()
    expect(page.get_by_role("tabpanel")).to_contain_text("Mo20Nb20Ta20W40")

    navigate_to(page, "Explore")
    page.mouse.move(*get_thumb_position(get_slider(page, "W"), 0.4))
    page.mouse.down()
    page.mouse.move(*get_thumb_position(get_slider(page, "W"), -0.1), steps=3)
    page.mouse.up()
    explain_link.click()
    expect(page.get_by_role("tabpanel")).to_contain_text("Mo33.4Nb33.3Ta33.3")

    navigate_to(page, "Explore")
    page.get_by_role("textbox", name="Formula").fill("Mo10Nb20Ta30W40")
    explain_link.click()
    expect(page.get_by_role("tabpanel")).to_contain_text("Mo10Nb20Ta30W40")


def test_saved_study_has_latest_pin_and_temperature(page):
    open_page(page, "/")
    page.get_by_role("textbox", name="Formula").fill("Mo10Nb20Ta30W40")
    page.get_by_role("button", name="Pin", exact=True).click()
    expect(get_prediction_card(page)).to_have_attribute("data-formula", "Mo10Nb20Ta30W40")
    get_number_input(page, "Test temperature (°C)").fill("800")
    page.get_by_role("button", name="Study: ").click()
    content = download_file(page, page.get_by_role("button", name="Save the study"))
    saved = study_file.deserialize_study(content).study
    assert [point.formula for point in saved.pinned] == ["Mo10Nb20Ta30W40"]
    assert saved.search.conditions["temperature"] == 800


def test_temperature_band_tooltip_gives_prediction_and_interval(page, strength):
    open_page(page, "/")
    page.get_by_text("Against temperature").click()
    wait_until_idle(page)
    chart = page.locator(".st-key-chart-temperature svg.marks")
    chart.hover(position={"x": 400, "y": 60})
    tooltip = page.locator("#vg-tooltip-element")
    expect(tooltip).to_contain_text("90% interval")
    temperature, value, interval, _ = tooltip.locator(".value").all_inner_texts()
    conditions = {"temperature": float(temperature.replace(",", ""))}
    expected = strength.predict(["MoNbTaW"], conditions).iloc[0]
    texts = [value, *interval.split(" to ")]
    numbers = [float(text.removesuffix(" MPa").replace(",", "")) for text in texts]
    assert numbers == pytest.approx(list(expected[["prediction", "lower", "upper"]]), abs=1.5)
    assert value.endswith(" MPa")
