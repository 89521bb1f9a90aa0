"""Latency from a slider movement to the rendered prediction and map, timed in Chromium."""

import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import BenchmarkResult, print_results
from hea_core import paths
from tests.browser import driver
from tests.browser.explore_page import get_prediction_card, get_slider, get_thumb_position

# The timer stops in the first task after the frame that renders the change.
_WATCH_SLIDERS = """card => {
    window.delays = [];
    card.getRootNode().addEventListener("input", event => window.movedAt = event.timeStamp);
    let formula = card.dataset.formula;
    new MutationObserver(() => {
        if (card.dataset.formula === formula) return;
        formula = card.dataset.formula;
        requestAnimationFrame(() => setTimeout(() => delays.push(performance.now() - movedAt)));
    }).observe(card, {attributes: true});
}"""
_WATCH_BASELINE = """() => {
    window.delays = [];
    addEventListener("pointerup", event => window.movedAt = event.timeStamp, true);
    const getColours = () => [...document.querySelectorAll(".point")].map(p => p.style.fill).join();
    let previous = getColours();
    new MutationObserver(changes => {
        if (!window.movedAt || !changes.some(change => change.target.matches(".point"))) return;
        const [startTime, current] = [movedAt, getColours()];
        if (!current || current === previous) return;
        [window.movedAt, previous] = [null, current];
        requestAnimationFrame(() => setTimeout(() => delays.push(performance.now() - startTime)));
    }).observe(document.body, {subtree: true, attributeFilter: ["style"]});
}"""


def list_slider_fractions(count):
    """Return `count` values of a triangle wave from 0.1 to 0.5, with no consecutive repeat."""
    return [0.1 + abs((0.03 * step + 0.27) % 0.78 - 0.39) for step in range(count)]


def measure_drag_delays(page, move_count=40):
    """Return the delay in ms of each movement of one drag on an open Explore page."""
    control = get_slider(page, "W")
    get_prediction_card(page).evaluate(_WATCH_SLIDERS)
    positions = [
        get_thumb_position(control, fraction)
        for fraction in (0.6, *list_slider_fractions(move_count))
    ]
    page.mouse.move(*positions[0])
    page.mouse.down()
    page.wait_for_function("delays.length > 0")
    for completed_count, position in enumerate(positions[1:], start=1):
        page.mouse.move(*position)
        page.wait_for_function(f"delays.length > {completed_count}")
    page.mouse.up()
    return page.evaluate("delays")[1:]


def measure_release_delays(page, move_count=12):
    page.evaluate(_WATCH_BASELINE)
    box = page.get_by_test_id("stSlider").bounding_box()
    for completed_count, fraction in enumerate(list_slider_fractions(move_count)):
        page.mouse.click(box["x"] + fraction * box["width"], box["y"] + 0.7 * box["height"])
        page.wait_for_function(f"delays.length > {completed_count}")
        driver.wait_until_idle(page)
    return page.evaluate("delays")


def measure_median_delay(browser, measure, **server_options):
    with (
        tempfile.TemporaryDirectory() as directory,
        driver.Server(directory, HEA_DATA_DIR=None, **server_options) as server,
    ):
        page = driver.create_page(browser, server.url)
        page.goto("/")
        driver.wait_until_idle(page, 2000)
        delays = measure(page)
        page.context.close()
    return statistics.median(delays)


def run_benchmark():
    script = Path(__file__).with_name("slider_baseline.py")
    settings = ["--server.address=127.0.0.1", "--browser.gatherUsageStats=false"]
    command = (sys.executable, "-m", "streamlit", "run", str(script), *settings)
    with driver.launch_chromium() as browser:
        baseline_delay = measure_median_delay(
            browser, measure_release_delays, command=command, PYTHONPATH=paths.APP_DIRECTORY
        )
        delay = measure_median_delay(browser, measure_drag_delays)
    return [
        BenchmarkResult(
            "Slider movement to painted number and map",
            f"`st.slider` and 5,050 ternary points: {baseline_delay:.0f} ms, on release",
            f"{delay:.0f} ms, during the drag",
            baseline_delay / delay,
            required_ratio=4,
            goal_ratio=10,
        )
    ]


if __name__ == "__main__":
    print_results(run_benchmark)
