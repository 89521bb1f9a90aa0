"""Study files, autosave across reloads and restarts, and session isolation."""

import http.client
import shutil
import sys
import time
from contextlib import closing
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from hea_core.datasets.design_points import DesignPoint
from hea_core.persistence import study_file
from hea_core.study import Study
from tests.browser import driver
from tests.browser.actions import click_by_role, open_page, restore_study
from tests.browser.driver import download_file, navigate_to, wait_until_idle
from tests.browser.explore_page import (
    enter_text,
    get_amounts,
    get_displayed_value,
    get_number_input,
    get_prediction_card,
)
from tests.samples import make_synthetic_table

# Runs the CLI with an fsync that truncates a study file and blocks, if the file "hang" exists.
BLOCKING_FSYNC_SCRIPT = """
import os, threading
from hea_core.cli import main

def fsync(descriptor, real=os.fsync):
    if os.path.exists("hang") and os.pread(descriptor, 2, 0) == b"PK":
        os.ftruncate(descriptor, os.fstat(descriptor).st_size // 2)
        os.rename("hang", "hanging")
        threading.Event().wait()
    real(descriptor)

os.fsync = fsync
main()
"""


@pytest.fixture
def isolated_server(browser, tmp_path):
    command = (sys.executable, "-c", BLOCKING_FSYNC_SCRIPT, "app")
    with driver.Server(tmp_path, command, HEA_DATA_DIR=None) as instance:
        yield instance


def build_file_payload(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def get_study_menu(page):
    return page.get_by_role("button", name="Study: ")


def upload_and_shortlist_alloy(page):
    page.goto("/data")
    wait_until_idle(page)
    driver.upload_table(page, "our-alloys.csv", make_synthetic_table().to_csv(index=False).encode())
    navigate_to(page, "Explore")
    enter_text(get_number_input(page, "W"), 40)
    page.get_by_role("button", name="Pin", exact=True).click()
    page.get_by_role("button", name="Add to shortlist").click()
    expect(page.get_by_role("button", name="On the shortlist")).to_be_visible()


def download_shortlist(page):
    page.goto("/candidates")
    wait_until_idle(page)
    page.get_by_role("tab", name="Shortlist").click()
    return download_file(page, page.locator(".st-key-download-shortlist-csv button:visible"))


def open_study_file(page, content):
    get_study_menu(page).click()
    menu = page.get_by_test_id("stPopoverBody")
    menu.locator("input[type=file]").set_input_files(build_file_payload("work.hea", content))
    wait_until_idle(page, 1000)
    page.keyboard.press("Escape")


def test_saved_study_restores_shortlist_on_new_server(open_session, isolated_server):
    page = open_session(isolated_server)
    upload_and_shortlist_alloy(page)
    expected_shortlist = download_shortlist(page)
    assert b"W40" in expected_shortlist
    get_study_menu(page).click()
    study_content = download_file(page, page.get_by_role("button", name="Save the study"))
    assert study_file.deserialize_study(study_content).describe_drift() is None

    isolated_server.kill()
    for name in ("cache", "work"):
        shutil.rmtree(isolated_server.directory / name)
    page = open_session(isolated_server.start())
    page.goto("/")
    open_study_file(page, study_content[:-50])
    error_message = page.get_by_text("your study is unchanged")
    expect(error_message).to_be_visible()
    navigate_to(page, "Candidates")  # The message persists across navigation and job completion.
    expect(error_message).to_contain_text("cut short")
    click_by_role(page, "Dismiss")
    expect(error_message).to_have_count(0)
    open_study_file(page, study_content[:-50])
    expect(error_message).to_be_visible()
    expect(get_study_menu(page)).to_contain_text("yield strength")
    open_study_file(page, study_content)
    expect(get_study_menu(page)).to_contain_text("our-alloys.csv")
    expect(error_message).to_have_count(0)
    assert download_shortlist(page) == expected_shortlist


def test_study_persists_after_kill_and_corrupt_or_unwritable_cache(open_session, isolated_server):
    page = open_session(isolated_server)
    upload_and_shortlist_alloy(page)
    url, alloy, value = page.url, get_amounts(page), get_displayed_value(page)

    def assert_study_is_restored():
        page.goto(url)
        expect(get_prediction_card(page)).to_be_visible()
        assert (get_amounts(page), get_displayed_value(page)) == (
            alloy,
            pytest.approx(value, rel=1e-5),
        )
        expect(page.get_by_text("Pinned alloys (1)")).to_be_visible()
        assert b"W40" in download_shortlist(page)

    assert_study_is_restored()
    page.goto("/models")
    expect(
        page.locator("[class*=st-key-cancel-]").or_(page.get_by_test_id("stMetric")).first
    ).to_be_visible()
    isolated_server.kill()
    cache_files = list((isolated_server.directory / "cache").rglob("*.gz"))
    assert cache_files
    for file in cache_files:
        file.write_bytes(file.read_bytes()[:-20])
    isolated_server.start()
    assert_study_is_restored()

    directory = isolated_server.directory
    (directory / "hang").touch()
    enter_text(page.get_by_role("spinbutton", name="Ingot (g)"), 35)
    deadline = time.monotonic() + driver.TIMEOUT_MS / 1000
    while not (directory / "hanging").exists() and time.monotonic() < deadline:
        page.wait_for_timeout(20)
    isolated_server.kill()
    assert list((directory / "work").rglob("*.part"))
    # Root ignores permissions, so replace the directory with a regular file.
    shutil.rmtree(directory / "cache")
    (directory / "cache").touch()
    isolated_server.start()
    assert_study_is_restored()
    suffixes = [file.suffix for file in (directory / "work" / "visitors").iterdir()]
    assert sorted(suffixes) == [".hea", ".present"]


def test_browser_sessions_are_isolated(open_session, server, browser):
    first = open_session(server)
    upload_and_shortlist_alloy(first)
    with closing(
        browser.browser_type.launch(executable_path=driver.CHROMIUM_PATH)
    ) as other_browser:
        second = driver.create_page(other_browser, server.url)
        second.goto(first.url)
        expect(get_prediction_card(second)).to_be_visible()
        expect(second.locator(".unit")).to_have_text("MPa")
        expect(second.get_by_text("Pinned alloys (0)")).to_be_visible()
        get_study_menu(second).click()
        expect(second.get_by_role("button", name="Save the study")).to_be_visible()
        expect(second.get_by_text("our-alloys")).to_have_count(0)
        second.get_by_test_id("stPopoverBody").get_by_role("button", name="hardness").click()
        expect(second.locator(".unit")).to_have_text("HV")
    first.reload()
    expect(get_study_menu(first)).to_contain_text("our-alloys.csv")


def test_earlier_study_can_be_reopened_or_deleted(page):
    page.goto("/data")
    for name in ("first.csv", "second.csv", "third.csv"):
        driver.upload_table(page, name, make_synthetic_table().to_csv(index=False).encode())
    click_by_role(page, "Study: ")
    click_by_role(page, "All earlier studies (2)")
    rows = page.locator("[class*=st-key-row-earlier]")
    rows.filter(has_text="second.csv").get_by_role("button", name="Delete").click()
    click_by_role(page, "Delete this study")
    expect(rows).to_contain_text(["first.csv"])
    expect(rows).to_have_count(1)
    expect(page.get_by_role("button", name="Delete this study")).to_have_count(0)
    page.get_by_role("dialog").get_by_role("button", name="Undo").click()
    expect(rows).to_contain_text(["second.csv", "first.csv"])
    rows.last.get_by_role("button", name="Open").click()
    expect(page.get_by_role("heading", name="first.csv")).to_be_visible()


def test_autosave_with_ambiguous_unit_preserves_shortlist(page, server):
    rows = make_synthetic_table().assign(Temperature=[300, 800, 1000, 800] * 10)
    restore_study(
        page, server, replace(Study.open(rows), shortlist=(DesignPoint({"Mo": 0.6, "W": 0.4}),))
    )
    open_page(page, "/")
    click_by_role(page, "Settle it on the Data page", "link")
    click_by_role(page, "K", exact=True)
    assert b"Mo60W40" in download_shortlist(page)


def test_server_binds_loopback_and_validates_host_header(server):
    listen_addresses = [
        c.laddr.ip for c in server.process.net_connections() if c.status == "LISTEN"
    ]
    assert listen_addresses == ["127.0.0.1"]
    for host, status in (("localhost", 200), ("elsewhere.invalid", 400)):
        connection = http.client.HTTPConnection("127.0.0.1", server.port)
        connection.request("GET", "/", headers={"Host": host})
        assert connection.getresponse().status == status


def test_download_url_stays_valid_after_reruns(page):
    page.goto("/candidates")
    with page.expect_download() as download_info:
        page.get_by_role("button", name="Download CSV").click()
    for name in ("Data", "Candidates", "Data"):
        navigate_to(page, name)
    assert page.request.get(download_info.value.url).status == 200
