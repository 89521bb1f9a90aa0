from dataclasses import replace

import pytest

from benchmarks import synthetic
from hea_core.models.recipe import Recipe
from hea_core.models.validation import cross_validate
from hea_core.persistence.study_file import save_study
from hea_core.study import Study


def test_select_prints_reproducible_rmse_for_each_method(run_cli, strength):
    result = run_cli("select", "strength")
    table = result.table
    assert list(table.columns[:4]) == ["method", "n_features", "features", "rmse"]
    assert table["method"].tolist() == [
        "rfe",
        "forward",
        "backward",
        "genetic",
        "embedded",
        "exhaustive",
    ]
    for row in table.itertuples():
        recipe = Recipe("ridge", features=tuple(row.features.split(";")))
        assert row.n_features == len(recipe.features)
        assert row.rmse == pytest.approx(cross_validate(strength.dataset, recipe).rmse)
    assert "whole alloys" in result.err
    assert "optimistic" in result.err


def test_select_nested_option_adds_nested_rmse(run_cli):
    result = run_cli("select", "strength", "--method", "forward", "--nested", "--split", "systems")
    (row,) = result.table.itertuples()
    assert row.method == "forward"
    assert row.nested_rmse > row.rmse
    assert "whole systems" in result.err


def test_select_falls_back_when_saved_split_is_unavailable(run_cli, tmp_path):
    study = replace(Study.open(synthetic.make_table(30, 4)), recipe=Recipe(split="publications"))
    save_study(study, tmp_path / "study.hea")
    options = ("--method", "rfe", "--pool", "strength-paper")
    assert "whole alloys" in run_cli("select", str(tmp_path / "study.hea"), *options).err


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        (["--method", "magic"], "Unknown selection method 'magic'"),
        (["--model", "magic"], "no model called 'magic'"),
        (["--split", "magic"], "magic"),
        (["--pool", "magic"], "No feature set is called 'magic'"),
        (["--prune", "nan"], "between 0 and 1"),
        (["--population", "1"], "population must be from 4 to 500"),
        (["--model", "forest", "--method", "exhaustive"], "Only plain ridge"),
    ],
)
def test_select_reports_invalid_option(run_cli, options, expected_message):
    result = run_cli("select", "strength", *options)
    assert (result.code, result.out) == (2, "")
    assert expected_message in result.err
