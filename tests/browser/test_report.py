from dataclasses import replace

import pytest
from playwright.sync_api import expect

from hea_core.datasets.design_points import DesignPoint
from hea_core.models.validation import score_recipe
from hea_core.report.document import build_report_html
from hea_core.study import Study
from tests.browser import driver
from tests.samples import TARGET, make_synthetic_table

MARKUP_HEADERS = [
    "</script><img src=x onerror=alert(1)> <b>H</b> hardness (HV)",
    "![x](http://127.0.0.1:9/x.png) {{ 1+1 }} <i>lot</i>",
]


def open_report_offline(browser, path):
    page = driver.create_page(browser, None, offline=True)
    page.errors = []
    page.on("dialog", lambda dialog: (page.errors.append(dialog), dialog.dismiss()))
    page.on("pageerror", lambda error: page.errors.append(error))
    page.on("console", lambda line: line.type == "error" and page.errors.append(line.text))
    page.goto(path.as_uri())
    expect(page.locator(".js-plotly-plot .cartesianlayer")).to_have_count(3)
    return page


def test_report_escapes_headers_and_makes_no_requests(browser, tmp_path):
    target, condition = MARKUP_HEADERS
    table = make_synthetic_table().rename(columns={TARGET: target, "Batch": condition})
    table[target] += 80 * (table[condition] == "B1")
    study = Study.open(table, target=target, roles={condition: "condition"})
    study = replace(study, shortlist=(DesignPoint({"Mo": 0.25, "W": 0.75}),))
    path = tmp_path / "report.html"
    path.write_text(build_report_html(study), encoding="utf-8")

    page = open_report_offline(browser, path)
    expect(page.locator("p.note").first).to_contain_text(target)
    expect(page.get_by_role("cell", name="![x](http://127.0.0.1:9/x.png)").first).to_be_visible()
    expect(page.locator(".js-plotly-plot").nth(1)).to_contain_text("![x](http")
    expect(page.locator("body img, body i")).to_have_count(0)
    expect(page.get_by_role("row", name="Mo25W75")).to_contain_text("W 17.0")
    assert page.pdf().startswith(b"%PDF")
    assert (page.requested_urls, page.errors) == ([path.as_uri()], [])


def test_study_menu_downloads_report(page, browser, strength, tmp_path):
    page.goto("/data")
    page.get_by_role("button", name="Study: ").click()
    page.get_by_role("button", name="Write a report").click()
    path = tmp_path / "report.html"
    path.write_bytes(
        driver.download_file(page, page.get_by_role("button", name="Download the report"))
    )

    report = open_report_offline(browser, path)
    score_cells = report.get_by_role("row", name="Whole alloys").get_by_role("cell")
    expected = score_recipe(strength.dataset, strength.recipe).primary
    assert float(score_cells.nth(1).inner_text()) == pytest.approx(expected.r2, abs=0.006)
    for text in (
        "Borg et al.",
        "Density (g/cm³)",
        "merge copied rows (55 rows)",
        strength.rank()["formula"][0],
    ):
        expect(report.locator("body")).to_contain_text(text, use_inner_text=True)
