"""A Streamlit server and Chromium on loopback, for browser tests and benchmarks."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import psutil
from playwright.sync_api import expect, sync_playwright

CHROMIUM_PATH = os.environ.get("HEA_CHROMIUM") or shutil.which("chromium")
TIMEOUT_MS = 120_000
CLI_COMMAND = (sys.executable, "-m", "hea_core")

expect.set_options(timeout=TIMEOUT_MS)


class Server:
    """A server process with its cache, autosaves and log in `directory`. None in `env` unsets."""

    def __init__(self, directory, command=(*CLI_COMMAND, "app"), **env):
        self.directory = Path(directory)
        self.directory.mkdir(parents=True, exist_ok=True)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.command = command
        settings = {
            **os.environ,
            "HEA_CACHE_DIR": self.directory / "cache",
            "HEA_WORK_DIR": self.directory / "work",
            "STREAMLIT_SERVER_HEADLESS": "true",
            "STREAMLIT_SERVER_PORT": self.port,
            **env,
        }
        self.env = {name: str(value) for name, value in settings.items() if value is not None}

    def start(self):
        with (self.directory / "server.log").open("a") as log:
            self.process = psutil.Popen(
                self.command, env=self.env, cwd=self.directory, stdout=log, stderr=subprocess.STDOUT
            )
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        deadline = time.monotonic() + TIMEOUT_MS / 1000
        while self.process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(OSError), opener.open(f"{self.url}/_stcore/health"):
                return self
            time.sleep(0.02)
        self.kill()
        raise RuntimeError(f"The server did not start:\n{self.log}")

    def kill(self):
        with contextlib.suppress(psutil.NoSuchProcess):
            for process in [*self.process.children(recursive=True), self.process]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
        self.process.wait()

    def restart(self):
        self.kill()
        self.start()

    @property
    def log(self):
        return (self.directory / "server.log").read_text()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


@contextlib.contextmanager
def launch_chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM_PATH)
        try:
            yield browser
        finally:
            browser.close()


def create_page(browser, url, width=1366, height=768, **options):
    """Return a page in a new context. `page.requested_urls` records every request."""
    context = browser.new_context(
        base_url=url, viewport={"width": width, "height": height}, **options
    )
    context.set_default_timeout(TIMEOUT_MS)
    page = context.new_page()
    page.requested_urls = []
    context.on("request", lambda request: page.requested_urls.append(request.url))
    page.on("websocket", lambda websocket: page.requested_urls.append(websocket.url))
    return page


def wait_until_idle(page, idle_ms=400):
    """Wait until the page is rendered and no script or job has run for `idle_ms`."""
    page.evaluate("window.busyAt = performance.now()")
    page.wait_for_function(
        """idleMs => {
            const idle = document.querySelector('[data-test-script-state="notRunning"]')
                && document.querySelector('[data-testid="stElementContainer"]')
                && !document.querySelector('[class*="st-key-cancel-"], [data-testid="stSkeleton"]');
            if (!idle) window.busyAt = performance.now();
            return performance.now() - window.busyAt > idleMs;
        }""",
        arg=idle_ms,
        polling=25,
    )
    expect(page.get_by_test_id("stException")).to_have_count(0, timeout=100)


def navigate_to(page, name):
    """Open the page `name` from the navigation bar."""
    page.get_by_test_id("stHeader").get_by_role("link", name=name).click()
    wait_until_idle(page)


def download_file(page, button):
    """Click the locator `button`, and return the content of the downloaded file."""
    with page.expect_download() as download_info:
        button.click()
    return Path(download_info.value.path()).read_bytes()


def upload_table(page, name, content):
    """Upload `content` as the file `name` of a new study. The Data page must be open."""
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    page.locator('[class*="st-key-data-upload"] input').set_input_files(file)
    heading = page.get_by_role("heading", name=name)
    new_study_button = page.get_by_role("button", name="Start a new study")
    expect(heading.or_(new_study_button).first).to_be_visible()
    if new_study_button.is_visible():  # The file resembles the table of the current study.
        new_study_button.click()
    expect(heading).to_be_visible()
    wait_until_idle(page)
