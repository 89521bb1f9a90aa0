"""Concurrent tabs and servers, double-clicks and failures must not lose or mix studies."""

import shutil
from dataclasses import replace

from playwright.sync_api import expect

from hea_core.datasets.design_points import DesignPoint
from hea_core.design.search import Search
from hea_core.models.recipe import Recipe
from hea_core.persistence import study_file
from tests.browser import actions, driver
from tests.browser.actions import (
    click_by_role,
    correct_first_value,
    download_table,
    open_page,
    restore_study,
    select_option,
    select_row,
)
from tests.browser.driver import download_file, navigate_to, wait_until_idle
from tests.browser.explore_page import (
    enter_text,
    get_amounts,
    get_number_input,
    get_prediction_card,
    wait_for_prediction,
)
from tests.persistence.test_study_file import rewrite_archive
from tests.samples import make_synthetic_study

PINS = tuple(DesignPoint({"Mo": amount, "W": 1 - amount}) for amount in (0.2, 0.4, 0.6, 0.8))
TEMPERATURE_LABEL = "Test temperature (°C)"


def open_tab(page, url):
    tab = page.context.new_page()
    open_page(tab, url)
    return tab


def download_study(page):
    click_by_role(page, "Study: ")
    content = download_file(page, page.get_by_role("button", name="Save the study"))
    page.keyboard.press("Escape")
    return study_file.deserialize_study(content).study


def pin_alloy(page, tungsten):
    enter_text(get_number_input(page, "W"), tungsten)
    click_by_role(page, "Pin", exact=True)


def list_pinned_tungsten(study):
    return [round(100 * point.composition["W"]) for point in study.pinned]


def test_tabs_keep_their_own_alloy_and_temperature(page):
    open_page(page, "/")
    second_tab = open_tab(page, "/")
    enter_text(get_number_input(page, "W"), 40)
    enter_text(get_number_input(page, TEMPERATURE_LABEL), 800)
    wait_until_idle(page)
    click_by_role(second_tab, "Pinned alloys", "radio")
    assert get_amounts(second_tab)["W"] == 25
    expect(get_number_input(second_tab, TEMPERATURE_LABEL)).to_have_value("25")
    pin_alloy(second_tab, 70)
    click_by_role(page, "Pinned alloys", "radio")
    assert get_amounts(page)["W"] == 40
    expect(get_number_input(page, TEMPERATURE_LABEL)).to_have_value("800")
    assert list_pinned_tungsten(download_study(page)) == [70]


def test_study_and_report_from_older_tab_include_newer_results(page, server):
    restore_study(
        page, server, replace(make_synthetic_study(), recipe=Recipe("ridge"), shortlist=PINS[:1])
    )
    open_page(page, "/")
    click_by_role(page, "Study: ")
    click_by_role(page, "Write a report")
    report_button = page.get_by_role("button", name="Download the report")
    assert b"40 measurements" in download_file(page, report_button)
    second_tab = open_tab(page, "/candidates")
    click_by_role(second_tab, "Shortlist", "tab")
    select_option(second_tab, "Alloy made", PINS[0].formula)
    second_tab.get_by_role("spinbutton", name="Measured").fill("650")
    second_tab.get_by_role("button", name="Add result").dblclick()
    expect(second_tab.get_by_text("Added so far: 1")).to_be_visible()
    assert b"41 measurements" in download_file(page, report_button)
    saved = download_file(page, page.get_by_role("button", name="Save the study"))
    assert [result.value for result in study_file.deserialize_study(saved).study.added] == [650]


def test_unpin_removes_only_the_clicked_alloy_and_can_be_undone(page, server):
    restore_study(page, server, replace(make_synthetic_study(), pinned=PINS))
    open_page(page, "/")
    click_by_role(page, "Pinned alloys", "radio")
    older_tab = open_tab(page, "/")
    page.get_by_role("button", name="Unpin").first.click()
    expect(page.get_by_text("Pinned alloys (3)")).to_be_visible()
    wait_until_idle(page)
    page.mouse.down(click_count=2)  # The second click of a double-click, on the next card.
    page.mouse.up(click_count=2)
    older_tab.get_by_role("button", name="Unpin").nth(2).click()
    assert download_study(older_tab).pinned == (PINS[1], PINS[3])
    for _ in range(2):
        click_by_role(older_tab, "Undo")
    assert download_study(page).pinned == PINS


def test_older_tab_stays_on_its_study_and_back_restores_pins(page):
    open_page(page, "/")
    pin_alloy(page, 40)
    newer_tab = open_tab(page, "/")
    click_by_role(newer_tab, "Study: ")
    newer_tab.get_by_test_id("stPopoverBody").get_by_role("button", name="hardness").click()
    expect(newer_tab.locator(".unit")).to_have_text("HV")
    newer_tab.keyboard.press("Escape")
    pin_alloy(page, 70)
    assert download_study(newer_tab).pinned == ()
    newer_tab.go_back()
    expect(newer_tab.locator(".unit")).to_have_text("MPa")
    assert list_pinned_tungsten(download_study(newer_tab)) == [40, 70]


def test_two_servers_share_pins_and_explore_recovers_from_failures(page, server, tmp_path):
    shared_env = {
        "HEA_WORK_DIR": server.directory / "work",
        "HEA_CACHE_DIR": server.directory / "cache",
    }
    with driver.Server(tmp_path, HEA_DATA_DIR=None, **shared_env) as second_server:
        open_page(page, "/")
        second_tab = open_tab(page, second_server.url)
        for tab, tungsten in ((page, 10), (second_tab, 40), (page, 55)):
            pin_alloy(tab, tungsten)
        assert list_pinned_tungsten(download_study(second_tab)) == [10, 40, 55]

        second_tab.route("**/api/live", lambda route: route.abort())
        enter_text(get_number_input(second_tab, "W"), 25)
        expect(second_tab.locator(".explorer.stale")).to_have_count(1)
        wait_until_idle(second_tab)
        second_tab.unroute("**/api/live")
        expect(second_tab.locator(".explorer.stale")).to_have_count(0)
        assert wait_for_prediction(second_tab) == "Mo25Nb25Ta25W25"

        second_server.kill()
        enter_text(get_number_input(second_tab, "W"), 70)
        second_tab.get_by_role("button", name="Pin", exact=True).dispatch_event("click")
        second_server.start()
        expect(second_tab.get_by_text("Pinned alloys (4)")).to_be_visible()
        expect(get_prediction_card(second_tab)).to_have_attribute("data-formula", "Mo10Nb10Ta10W70")
        expect(second_tab.locator(".explorer.stale")).to_have_count(0)

        second_server.restart()
        expect(second_tab.locator("[data-test-connection-state=CONNECTED]")).to_have_count(1)
        wait_until_idle(second_tab)
        expect(second_tab.locator(".map svg")).to_contain_text("Yield strength")
        pin_alloy(second_tab, 85)
        assert list_pinned_tungsten(download_study(page)) == [10, 40, 55, 70, 85]
        assert "Traceback" not in second_server.log


def test_failed_autosave_of_pin_is_reported_immediately(page, server):
    open_page(page, "/")
    directory = server.directory / "work" / "visitors"
    shutil.rmtree(directory, ignore_errors=True)
    directory.parent.mkdir(exist_ok=True)
    directory.touch()  # Root ignores permissions, so replace the directory with a file.
    warning = page.get_by_text("Your work is not being kept on disk")
    try:
        click_by_role(page, "Pin", exact=True)
        expect(warning).to_be_visible()
    finally:
        directory.unlink()
    pin_alloy(page, 40)
    expect(warning).to_have_count(0)
    assert list_pinned_tungsten(download_study(page)) == [25, 40]


def test_link_for_other_data_or_model_shows_notice(open_session, server, strength):
    recipient = open_session(server)
    links = {"which is not on this machine": "/?alloy=Mo50W50&data=films"}
    for message, study in (
        ("made on an uploaded table", make_synthetic_study()),
        ("made with another model", replace(strength, recipe=Recipe("ridge"))),
    ):
        author = open_session(server)
        restore_study(author, server, study)
        open_page(author, "/")
        links[message] = author.url
        open_page(author, author.url)
        expect(author.get_by_text("This link")).to_have_count(0)
        author.close()
    for message, link in links.items():
        open_page(recipient, link)
        enter_text(get_number_input(recipient, "W"), 33)
        wait_until_idle(recipient)
        expect(recipient.get_by_text(message)).to_be_visible()


def test_autosave_with_prediction_drift_is_reported(page, server):
    def simulate_older_libraries(record):
        record["predictions"][0] += 12
        record["versions"]["numpy"] = "1.0"

    path = restore_study(page, server, make_synthetic_study())
    content = study_file.serialize_study(make_synthetic_study())
    path.write_bytes(rewrite_archive(content, simulate_older_libraries))
    open_page(page, "/")
    expect(page.get_by_text("The predictions have moved")).to_contain_text("numpy 1.0 to")
    click_by_role(page, "Dismiss")
    navigate_to(page, "Candidates")
    expect(page.get_by_text("The predictions have moved")).to_have_count(0)


def test_result_is_stored_under_conditions_of_shortlisted_alloy(page, server, strength):
    shortlist = tuple(replace(point, conditions={"temperature": 1000.0}) for point in PINS[:2])
    search = Search(conditions={"temperature": 25.0}, step=10.0)
    restore_study(page, server, replace(strength, shortlist=shortlist, search=search))
    open_page(page, "/candidates")
    click_by_role(page, "Shortlist", "tab")
    upload = {
        "name": "lab.csv",
        "mimeType": "text/csv",
        "buffer": b"Formula,Yield strength (MPa)\nMo41W59,410\nNb50Ta50,420\n",
    }
    page.get_by_role("tabpanel").locator("input[type=file]").set_input_files(upload)
    click_by_role(page, "Add these 2 to the data")
    page.get_by_role("combobox", name="Alloy made").evaluate(
        "box => box.scrollIntoView({block: 'center'})"
    )
    wait_until_idle(page)
    page.get_by_role("combobox", name="Alloy made").click()
    click_by_role(page, "Mo20W80 · CAST", "option")
    page.get_by_role("spinbutton", name="Measured").fill("430")
    click_by_role(page, "Add result")
    added = download_study(page).added
    assert {result.value: result.conditions["temperature"] for result in added} == {
        410: 1000,
        420: 25,
        430: 1000,
    }


def test_batch_stays_until_measured_or_dropped(page, server):
    restore_study(page, server, replace(make_synthetic_study(), search=Search(step=5.0)))
    open_page(page, "/candidates")
    click_by_role(page, "Next experiments", "tab")
    batch = list(download_table(page)["formula"])
    select_option(page, "Alloy made", batch[0])
    page.get_by_role("spinbutton", name="Measured").fill("700")
    click_by_role(page, "Add result")
    actions.enter_value(page, "Max density", 11)
    assert list(download_table(page)["formula"]) == batch[1:]
    select_row(page, 0)
    click_by_role(page, "Drop ticked")
    assert list(download_table(page)["formula"]) == batch[2:]
    click_by_role(page, "Undo")
    assert [point.formula for point in download_study(page).batch] == batch[1:]
    click_by_role(page, "Drop the batch")
    expect(page.get_by_role("button", name="Start this batch")).to_be_visible()


def test_correction_in_older_tab_applies_to_its_own_file(page):
    def upload(tab, name, first_value):
        rows = "".join(f"Mo{x}W{100 - x},{400 + x}\n" for x in range(10, 80, 10))
        driver.upload_table(tab, name, f"Alloy,HV\nMo80W20,{first_value}\n{rows}".encode())

    open_page(page, "/data")
    upload(page, "older.csv", "480-490")
    newer_tab = open_tab(page, "/data")
    upload(newer_tab, "newer.csv", "300-310")

    page.bring_to_front()
    correct_first_value(page, "485")
    older, newer = download_study(page), download_study(newer_tab)
    assert (older.source.name, older.dataset.target[0]) == ("older.csv", 485)
    assert (newer.source.name, newer.choices.corrections) == ("newer.csv", ())
