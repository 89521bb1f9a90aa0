"""Every page, command and Python call, on small and large tables, each from an empty cache."""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import synthetic
from benchmarks.harness import print_table
from tests.browser import driver

ROW_COUNTS = (30, 500, 5_000, 50_000)
ELEMENT_COUNTS = (4, 10)
PAGES = ("Explore", "Candidates", "Data", "Models", "Features", "Explain")
IDLE_MS = 400
TIMEOUT_MS = 900_000

_PYTHON_CALLS = """
import json, time
import pandas as pd
import hea_core
frame, times = pd.read_csv("data.csv"), {}
def time_call(name, call):
    start = time.perf_counter()
    result = call()
    times[name] = time.perf_counter() - start
    return result
study = time_call("`Study.open`, with its imports", lambda: hea_core.Study.open(frame))
time_call("`study.dataset`", lambda: study.dataset)
time_call("`study.model`", lambda: study.model)
formulas = study.dataset.alloys.formulas()
time_call("`study.predict`, every row", lambda: study.predict(formulas))
time_call("`study.rank`", lambda: study.rank(support="outside"))
time_call("`save_study`", lambda: hea_core.save_study(study, "python.hea"))
transformer = hea_core.DescriptorTransformer()
time_call("`DescriptorTransformer`, every row", lambda: transformer.fit_transform(formulas))
print(json.dumps(times))
"""
_COMMANDS = {
    "--help": "",
    "inspect": "data.csv",
    "describe": "--file data.csv",
    "train": "data.csv --out data.hea",
    "predict": "data.hea --file data.csv",
    "rank": "data.hea",
    "select": "data.csv",
    "compare": "data.csv --models default,ridge,xgboost",
    "report": "data.hea --out report.html",
}


def measure_seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def run_subprocess(directory, *command):
    env = {**os.environ, "HEA_CACHE_DIR": str(directory / "cache")}
    return subprocess.run(command, cwd=directory, env=env, check=True, capture_output=True).stdout


def time_navigation(page, name):
    """Return the seconds until the page `name` is rendered and its jobs have finished."""
    return measure_seconds(lambda: driver.navigate_to(page, name)) - IDLE_MS / 1000


def time_pages(directory):
    with driver.Server(directory, HEA_DATA_DIR=None) as server, driver.launch_chromium() as browser:
        page = driver.create_page(browser, server.url)
        page.context.set_default_timeout(TIMEOUT_MS)
        page.goto("/data")
        driver.wait_until_idle(page, 1500)
        content = (directory / "data.csv").read_bytes()
        upload = (
            measure_seconds(lambda: driver.upload_table(page, "data.csv", content)) - IDLE_MS / 1000
        )
        first, repeat = ([time_navigation(page, name) for name in PAGES] for _ in range(2))
    visits = zip(PAGES, first, repeat, strict=True)
    return {"Upload": f"{upload:.1f}"} | {name: f"{a:.1f} / {b:.1f}" for name, a, b in visits}


def time_commands(directory):
    def run_command(name):
        return run_subprocess(directory, *driver.CLI_COMMAND, name, *_COMMANDS[name].split())

    return {
        f"`{name}`": f"{measure_seconds(lambda name=name: run_command(name)):.1f}"
        for name in _COMMANDS
    }


def time_python(directory):
    times = json.loads(run_subprocess(directory, sys.executable, "-c", _PYTHON_CALLS))
    return {name: f"{value:.2f}" for name, value in times.items()}


INTERFACES = {"pages": time_pages, "commands": time_commands, "python": time_python}


def time_papers():
    """Time the paper reproductions once, because they do not depend on an uploaded table."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        with driver.Server(directory / "page") as server, driver.launch_chromium() as browser:
            page = driver.create_page(browser, server.url)
            page.context.set_default_timeout(TIMEOUT_MS)
            page.goto("/")
            driver.wait_until_idle(page, 1500)
            first, _, repeat = (
                time_navigation(page, name) for name in ("Papers", "Data", "Papers")
            )
        command = (*driver.CLI_COMMAND, "reproduce")
        cold, warm = (
            measure_seconds(lambda: run_subprocess(directory, *command)) for _ in range(2)
        )
    timings = [("Papers", first, repeat), ("`reproduce`", cold, warm)]
    print_table(
        ("Seconds", "First", "Repeat"), [(n, f"{a:.1f}", f"{b:.1f}") for n, a, b in timings]
    )


def time_interface(name, sizes):
    columns = []
    for row_count, element_count in sizes:
        print(f"{name}: {row_count:,} rows of {element_count} elements", file=sys.stderr)
        with tempfile.TemporaryDirectory() as directory:
            Path(directory, "data.csv").write_bytes(synthetic.make_csv(row_count, element_count))
            columns.append(INTERFACES[name](Path(directory)))
        print(columns[-1], file=sys.stderr)
    print_table(
        (
            f"Seconds, {name}",
            *(f"{row_count:,} × {element_count}" for row_count, element_count in sizes),
        ),
        [(task, *(column[task] for column in columns)) for task in columns[0]],
    )
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=ROW_COUNTS)
    parser.add_argument("--elements", type=int, nargs="+", default=ELEMENT_COUNTS)
    parser.add_argument("--only", nargs="+", choices=[*INTERFACES, "papers"])
    options = parser.parse_args()
    for name in options.only or [*INTERFACES, "papers"]:
        if name == "papers":
            time_papers()
        else:
            time_interface(name, list(itertools.product(options.rows, options.elements)))


if __name__ == "__main__":
    main()
