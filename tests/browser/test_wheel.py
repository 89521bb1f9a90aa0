import configparser
import subprocess
import sys
import zipfile

from playwright.sync_api import expect

from hea_core import paths
from tests.browser import driver
from tests.browser.explore_page import get_prediction_card


def test_wheel_serves_dashboard_from_any_directory(open_session, tmp_path):
    build_command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build_command, cwd=paths.APP_DIRECTORY, check=True, capture_output=True)
    site = tmp_path / "site"
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site)
    entry_points = configparser.ConfigParser()
    entry_points.read(next(site.glob("*.dist-info/entry_points.txt")))
    module, function = entry_points["console_scripts"]["hea-designer"].split(":")
    startup_code = (
        f"import {module} as m; assert m.__file__.startswith({str(site)!r}); m.{function}()"
    )

    command = (sys.executable, "-c", startup_code)
    with driver.Server(tmp_path / "elsewhere", command, PYTHONPATH=site) as server:
        listen_addresses = [
            c.laddr.ip for c in server.process.net_connections() if c.status == "LISTEN"
        ]
        assert listen_addresses == ["127.0.0.1"]
        page = open_session(server)
        page.goto("/")
        expect(get_prediction_card(page)).to_be_visible()
        driver.navigate_to(page, "Data")
        expect(page.get_by_role("button", name="Template")).to_be_visible()
    assert (site / "hea_core/report/report.html").exists()
