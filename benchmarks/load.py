"""A load test of one server, on loopback: uploads, drags, comparisons and downloads.

Each session uploads a different table, and checks its results against a locally trained model.
"""

import argparse
import functools
import io
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pandas as pd
import psutil
from playwright.sync_api import expect

from benchmarks import synthetic
from benchmarks.harness import print_table
from benchmarks.sliders import measure_drag_delays
from hea_core.study import Study
from tests.browser import driver
from tests.browser.explore_page import get_displayed_value, get_prediction_card, wait_for_prediction

ROW_COUNT = 120
TIMEOUT_MS = 600_000
DOWNLOAD_BUTTON_TIMEOUT_MS = 60_000
MEMORY_SAMPLE_INTERVAL_S = 5


def open_comparison(page):
    driver.navigate_to(page, "Models")
    page.get_by_role("tab", name="Compare models").click()
    expect(page.get_by_role("button", name="Compare", exact=True)).to_be_visible()


def run_round(page, seed):
    """Run the workflow on a new, uncached table, and return the slider delays in ms."""
    study = Study.open(synthetic.make_table(ROW_COUNT, 4, seed))
    driver.navigate_to(page, "Data")
    driver.upload_table(page, f"table-{seed}.csv", synthetic.make_csv(ROW_COUNT, 4, seed))

    driver.navigate_to(page, "Explore")
    expect(get_prediction_card(page)).to_be_visible()
    delays = measure_drag_delays(page, move_count=10)
    expected = study.predict(wait_for_prediction(page))["prediction"][0]
    np.testing.assert_allclose(get_displayed_value(page), expected, rtol=1e-3)

    driver.navigate_to(page, "Candidates")
    download = page.get_by_role("button", name="Download CSV")
    expect(download).to_be_visible(timeout=DOWNLOAD_BUTTON_TIMEOUT_MS)
    content = driver.download_file(page, download)
    ranking = pd.read_csv(io.BytesIO(content))
    expected = study.predict(ranking["formula"])["prediction"]
    np.testing.assert_allclose(ranking["prediction (MPa)"], expected, rtol=1e-3)

    open_comparison(page)
    page.get_by_role("button", name="Compare", exact=True).click()
    driver.wait_until_idle(page, 1500)
    content = driver.download_file(page, page.get_by_role("button", name="Download CSV"))
    assert pd.read_csv(io.BytesIO(content))["r2"].notna().all()
    return delays


def run_session(server, deadline, failure_event, session_number):
    rounds = []
    with driver.launch_chromium() as browser:
        page = driver.create_page(browser, server.url)
        page.context.set_default_timeout(TIMEOUT_MS)
        page.goto("/data")
        driver.wait_until_idle(page)
        while time.monotonic() < deadline and not failure_event.is_set():
            try:
                rounds.append(run_round(page, seed=1000 * session_number + len(rounds)))
            except Exception:
                failure_event.set()
                page_text = page.locator("body").inner_text()[:1500]
                print(
                    f"Visitor {session_number} is at {page.url}, which reads: {page_text!r}",
                    flush=True,
                )
                raise
    return rounds


def measure_memory_mb(server):
    """Return the resident memory of `server` and the total of its worker processes, in MB."""
    workers = psutil.Process(server.process.pid).children(recursive=True)
    return server.process.memory_info().rss / 1e6, sum(w.memory_info().rss for w in workers) / 1e6


def measure_under_load(server, session_count, minutes):
    start = time.monotonic()
    session_task = functools.partial(run_session, server, start + 60 * minutes, threading.Event())
    memory = []
    with ThreadPoolExecutor(session_count) as pool:
        futures = [
            pool.submit(session_task, session_number)
            for session_number in range(1, session_count + 1)
        ]
        while wait(futures, MEMORY_SAMPLE_INTERVAL_S).not_done:
            memory.append(measure_memory_mb(server))
    # `result` re-raises any failed assertion or page error.
    rounds = [delays for future in futures for delays in future.result()]
    peak_memory = [part.max(axis=0) for part in np.array_split(np.array(memory), 5)]
    return [
        ("Browsers; minutes", f"{session_count}; {(time.monotonic() - start) / 60:.1f}"),
        ("Rounds of upload, drag, download and comparison, all checked", len(rounds)),
        ("Tracebacks in the server's log", server.log.count("Traceback")),
        ("Median slider delay", f"{statistics.median(np.concatenate(rounds)):.0f} ms"),
        (
            "Peak MB of the server, in each fifth of the run",
            ", ".join(f"{peak[0]:.0f}" for peak in peak_memory),
        ),
        ("Peak MB of its workers, likewise", ", ".join(f"{peak[1]:.0f}" for peak in peak_memory)),
    ]


def measure_delay_during_tuning(server):
    with driver.launch_chromium() as browser:
        explore_page, models_page = (driver.create_page(browser, server.url) for _ in range(2))

        def measure_median_delay():
            explore_page.goto("/?alloy=Mo25Nb25Ta25W25")
            driver.wait_until_idle(explore_page, 1500)
            return statistics.median(measure_drag_delays(explore_page))

        idle_delay = measure_median_delay()
        models_page.goto("/data")
        open_comparison(models_page)
        models_page.get_by_text("Bayesian").first.click()
        driver.wait_until_idle(models_page)
        models_page.get_by_role("button", name="Compare", exact=True).click()
        cancel = models_page.get_by_role("button", name="Cancel")
        expect(cancel).to_be_visible()
        busy_delay = measure_median_delay()
        expect(cancel).to_be_visible(timeout=2000)  # The comparison ran throughout the drag.
    summary = f"{idle_delay:.0f} ms; {busy_delay:.0f} ms ({busy_delay / idle_delay:.2f}×)"
    return [("Slider delay: idle; beside another visitor's tuned comparison", summary)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visitors", type=int, default=8)
    parser.add_argument("--minutes", type=float, default=10)
    options = parser.parse_args()
    expect.set_options(timeout=TIMEOUT_MS)
    rows = []
    scenarios = (
        measure_delay_during_tuning,
        lambda s: measure_under_load(s, options.visitors, options.minutes),
    )
    for scenario in scenarios:
        with (
            tempfile.TemporaryDirectory() as directory,
            driver.Server(directory, HEA_DATA_DIR=None) as server,
        ):
            rows += scenario(server)
    print_table(("Under load", "Measured"), rows)


if __name__ == "__main__":
    main()
