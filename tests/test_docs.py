"""The manual's examples run, and its links resolve."""

import re
import shlex

import pytest

from hea_core import paths
from tests.samples import make_synthetic_table

PAGES = [paths.APP_DIRECTORY / "README.md", *sorted((paths.APP_DIRECTORY / "docs").glob("*.md"))]


def list_code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.fixture(autouse=True)
def enter_example_directory(tmp_path, monkeypatch):
    make_synthetic_table().to_csv(tmp_path / "measurements.csv", index=False)
    monkeypatch.chdir(tmp_path)


def run_examples(page):
    namespace = {}
    for code in list_code_blocks(page, "python"):
        exec(compile(code, page.name, "exec"), namespace)
    return namespace


@pytest.mark.parametrize(
    "page", [page for page in PAGES if list_code_blocks(page, "python")], ids=lambda page: page.name
)
def test_python_examples_run(page, request):
    if any("films" in code for code in list_code_blocks(page, "python")):
        request.getfixturevalue("external_data_directory")
    assert len(run_examples(page)) > 2


def test_first_example_ranks_alloys_within_limit():
    best = run_examples(paths.APP_DIRECTORY / "docs" / "python.md")["best"]
    assert best["rank"].tolist() == list(range(1, 11))
    assert best["Density (g/cm³)"].max() <= 14
    # The function that generates the synthetic table.
    expected = 400 + 2 * best["Mo (at%)"] - best["Nb (at%)"] + 3 * best["W (at%)"]
    assert best["prediction (HV)"].tolist() == pytest.approx(expected.tolist(), abs=20)


def test_command_examples_run(run_cli):
    (script,) = list_code_blocks(paths.APP_DIRECTORY / "docs" / "command-line.md", "sh")
    results = [run_cli(*shlex.split(line)[1:]) for line in script.splitlines()]
    assert [result.code for result in results] == [0] * 5
    assert len(results[-1].table) == 10


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve_to_files(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.S)
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []
