import io
import subprocess
import sys

import pandas as pd
import pytest

from hea_core.datasets import examples
from hea_core.errors import DownloadError
from hea_core.papers.reproduce import reproduce


@pytest.fixture
def missing_film_data(monkeypatch):
    monkeypatch.setattr(examples, "_read_stored_films", lambda: None)


def test_reproduce_skips_film_paper_without_data(missing_film_data, run_cli):
    strength_paper = reproduce("strength")
    result = run_cli("reproduce")
    assert result.code == 0
    assert set(result.table["paper"]) == {"strength"}
    assert result.table["section"].unique().tolist() == [s.title for s in strength_paper.values()]
    assert "Film paper: skipped" in result.err
    assert "--download" in result.err
    assert result.table["ours"][0] == pytest.approx(0.87, abs=0.02)


def test_reproduce_fails_when_requested_paper_has_no_data(missing_film_data, run_cli):
    result = run_cli("reproduce", "--paper", "film")
    assert (result.code, result.out) == (2, "")
    assert "film data is not on this machine" in result.err


def test_reproduce_reports_failed_download_and_continues(run_cli, monkeypatch):
    def raise_download_error():
        raise DownloadError("No connection.")

    monkeypatch.setattr("hea_core.cli.reproduce.download_films", raise_download_error)
    result = run_cli("reproduce", "--download", "--headline")
    assert "Film paper: skipped. No connection." in result.err
    assert set(result.table["paper"] + " " + result.table["section"]) == {"strength Headline"}


def test_reproduce_prints_both_headline_sections(external_data_directory, run_cli):
    table = run_cli("reproduce", "--headline").table.set_index(["item", "figure"])
    ridge = table.loc["Ridge on all 20, random rows", "RMSE (GPa)"]
    assert (ridge["published"], ridge["verdict"]) == (0.4133, "agrees")
    assert table.loc["XGBoost, random rows", "R²"]["verdict"] == "agrees"
    assert table["default_model"].notna().all()


def test_reproduce_uses_disk_cache_in_new_process():
    strength_paper = reproduce("strength")
    # Replace each section builder with None, so that a cache miss raises.
    script = (
        "from dataclasses import replace; from hea_core.cli import main;"
        "from hea_core.papers import reproduce; paper = reproduce.PAPERS['strength'];"
        "paper = replace(paper, section_builders=frozendict.fromkeys(paper.section_builders));"
        "reproduce.PAPERS = frozendict(strength=paper);"
        "main(['reproduce', '--paper', 'strength'])"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    rmse = strength_paper["headline"].rows[0]["rmse"].reproduced.number
    assert pd.read_csv(io.BytesIO(result.stdout))["ours"][1] == pytest.approx(rmse)
