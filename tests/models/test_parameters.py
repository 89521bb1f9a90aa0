import pytest

from hea_core.errors import ModelError
from hea_core.models.catalog import ALGORITHMS
from hea_core.models.model import fit_model
from hea_core.models.recipe import Recipe
from hea_core.models.tuning.spaces import PARAMETER_SPACES
from tests.models.synthetic import make_noisy_dataset


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"algorithm": "boost"}, "no model called 'boost'"),
        ({"algorithm": "ridge", "parameters": {"depth": 3}}, "Unknown parameter 'depth'"),
        ({"algorithm": "ridge", "parameters": {"alpha": -1}}, "a number from 0"),
        ({"algorithm": "ridge", "parameters": {"alpha": float("nan")}}, "a number from 0"),
        ({"algorithm": "ridge", "parameters": {"tuned_by": "luck"}}, "'quick' or 'grid'"),
        ({"algorithm": "forest", "parameters": {"n_estimators": 10**9}}, "1 to 5000"),
        ({"algorithm": "forest", "parameters": {"n_estimators": 2.5}}, "an integer"),
        ({"parameters": {"alpha": 1}}, "no parameters"),
        ({"algorithm": "ridge", "scaling": "robust"}, "Unknown scaling 'robust'"),
        ({"form": "exact"}, "Unknown form"),
        ({"split": "years"}, "Unknown split"),
        ({"seed": -1}, "Invalid seed"),
    ],
)
def test_recipe_rejects_invalid_arguments(arguments, message):
    with pytest.raises(ModelError, match=message):
        Recipe(**arguments)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_defaults_and_tuning_ranges_are_allowed(algorithm):
    allowed, space = ALGORITHMS[algorithm].allowed_parameters, PARAMETER_SPACES.get(algorithm)
    candidates = [
        ALGORITHMS[algorithm].get_default_parameters(row_count) for row_count in (5, 100_000)
    ]
    if space:
        candidates += space.list_grid_candidates()
        candidates += [
            {n: r.from_unit_interval(end) for n, r in space.ranges.items()} for end in (0, 1)
        ]
    assert [
        (n, v) for candidate in candidates for n, v in candidate.items() if v not in allowed[n]
    ] == []


@pytest.mark.parametrize(
    ("algorithm", "parameters"),
    [
        ("lightgbm", {"subsample": 0.001}),
        ("xgboost", {"learning_rate": 10, "n_estimators": 500}),
        ("svr", {"kernel": "laplacian"}),
        ("forest", {"bootstrap": False, "max_samples": 0.5}),
    ],
)
def test_library_exception_becomes_model_error(algorithm, parameters):
    with pytest.raises(ModelError, match="cannot be trained with these parameters"):
        fit_model(make_noisy_dataset(20), Recipe(algorithm, parameters))
