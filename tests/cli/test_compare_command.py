import io
import os
import subprocess
import sys

import pandas as pd
import pytest

from hea_core.models.comparison import Plan, compare
from hea_core.models.features import get_feature_set
from hea_core.models.leaderboard import leaderboard
from hea_core.models.recipe import Recipe

OPTIONS = ("--effort", "bayesian", "--split", "systems", "--features", "film-paper")
OPTIONS += ("--models", "ridge,knn,mean")


@pytest.fixture(scope="module")
def expected(strength):
    features = get_feature_set("film paper", strength.dataset)
    plan = Plan(("ridge", "knn", "mean"), "bayesian", features)
    return leaderboard(compare(strength.dataset, plan, Recipe(split="systems")))


def assert_same_scores(table, expected):
    columns = ["model", "split", "r2", "rmse", "mae"]
    assert table.columns[:5].tolist() == columns
    pd.testing.assert_frame_equal(table[columns], expected[columns], rtol=1e-7)
    assert table["parameters"].fillna("").tolist() == expected["parameters"].tolist()


def test_compare_command_passes_options_to_comparison(run_cli, expected):
    table = run_cli("compare", "strength", *OPTIONS).table
    assert table["split"].tolist() == ["systems"] * 3 + ["rows"] * 3
    assert_same_scores(table, expected)


def test_compare_command_reports_split_and_noise_floor(run_cli):
    result = run_cli("compare", "strength", "--models", "mean")
    assert "Held out: whole alloys" in result.err
    assert "Noise floor: 188 MPa" in result.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--models", "boost"), "no model called 'boost'"),
        (("--models", ""), "at least one model"),
        (("--features", "VEC,colour"), "no feature colour"),
        (("--holdout", "10"), "fraction from 0 to 0.5"),
    ],
)
def test_compare_command_rejects_invalid_options(run_cli, options, message):
    result = run_cli("compare", "strength", *options)
    assert (result.code, result.out) == (2, "")
    assert message in result.err


def test_compare_command_on_dask_matches_local_results(expected, tmp_path):
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        command = ("compare", "strength", *OPTIONS, "--scheduler", cluster.scheduler_address)
        # A separate process and cache directory prevent reuse of results computed here.
        process = subprocess.run(
            [sys.executable, "-m", "hea_core", *command],
            env=os.environ | {"HEA_CACHE_DIR": str(tmp_path)},
            capture_output=True,
            text=True,
            check=True,
        )
        assert cluster.workers[0].state.executed_count >= 3
    assert_same_scores(pd.read_csv(io.StringIO(process.stdout)), expected)
