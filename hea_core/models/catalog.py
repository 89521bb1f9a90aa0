"""The available algorithms. One entry in `ALGORITHMS` defines each of them.

Default parameters use the libraries' names, but not their values, which assume thousands of rows.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
lazy from sklearn.dummy import DummyRegressor
lazy from sklearn.linear_model import LinearRegression, Ridge

from hea_core.models import library_estimators as estimators
from hea_core.models import parameters as allowed
from hea_core.models.library_estimators import NYSTROEM_COMPONENT_COUNT, Builder
from hea_core.models.parameters import (
    MAX_EXACT_KERNEL_ROWS,
    MAX_EXACT_PROCESS_ROWS,
    MAX_ROWS_PER_TREE,
    AllowedValues,
    Effort,
    Parameters,
)
lazy from hea_core.models.default.regressor import GaussianProcess
lazy from hea_core.models.library_regressors import LibraryRegressor
lazy from hea_core.models.regressor import FitOptions, Regressor, TrainingData

type FitFunction = Callable[[TrainingData, FitOptions], Regressor]

EFFORT_NAMES: Mapping[Effort, str] = frozendict(
    {"quick": "Quick", "grid": "Grid search", "bayesian": "Grid + Bayesian"}
)


@dataclass(frozen=True)
class Algorithm:
    """How to fit a `Regressor`, and what other modules need to know about it."""

    name: str
    fit_regressor: FitFunction
    allowed_parameters: Mapping[str, AllowedValues] = frozendict()
    get_default_parameters: Callable[[int], Parameters] = lambda row_count: {}
    build_estimator: Builder | None = None  # Required for tuning.
    max_exact_rows: int | None = None
    approximation_note: str = ""  # Describes the fit above `max_exact_rows`.
    max_in_process_rows: int = 0  # Up to this size, all folds fit faster than workers start.
    uses_scaling: bool = False  # Whether `Recipe.scaling` has an effect.
    uses_square_root: bool = False  # Whether a non-negative target is fitted as its square root.
    uses_strength_terms: bool = False  # Whether its default features include `STRENGTH_TERMS`.
    packages: tuple[str, ...] = ()  # Distributions, besides NumPy and SciPy, that affect results.
    description: str = "{name}"  # For the report. Each `{}` cites one of `references`.
    references: tuple[str, ...] = ()

    @classmethod
    def from_estimator(
        cls,
        name: str,
        build_estimator: Builder,
        *arguments: Any,
        is_bounded: bool = False,
        dtype: type = np.float64,
        packages: tuple[str, ...] = ("scikit-learn",),
        **fields: Any,
    ) -> Self:
        """Define an algorithm by a scikit-learn estimator.

        `is_bounded` and `dtype` go to `LibraryRegressor.fit`; the other arguments are fields.
        """

        def fit_regressor(data: TrainingData, options: FitOptions) -> Regressor:
            estimator = build_estimator(options.parameters, len(data.matrix), options.seed)
            return LibraryRegressor.fit(data, estimator, options.scaling, dtype, is_bounded)

        fields |= {"build_estimator": build_estimator, "packages": packages, "uses_scaling": True}
        return cls(name, fit_regressor, *arguments, **_SCIKIT_LEARN_CITATION | fields)

    def describe_approximation(self, row_count: int) -> str:
        """Return how the fit to `row_count` rows is approximated, or "" if it is exact."""
        is_approximate = self.max_exact_rows and row_count > self.max_exact_rows
        return self.approximation_note if is_approximate else ""


def _get_tree_depth(row_count: int) -> int:
    return 3 if row_count < 1_000 else 4 if row_count < 10_000 else 6


def _get_min_leaf_size(row_count: int) -> int:
    return min(20, 2 + row_count // 150)


def _get_boosting_defaults(row_count: int, **parameters: float) -> Parameters:
    depth = _get_tree_depth(row_count)
    return dict(n_estimators=200, learning_rate=0.08, max_depth=depth, subsample=0.8, **parameters)


_SCIKIT_LEARN_CITATION = frozendict[str, Any](
    description="{name}, run through scikit-learn {}",
    references=("Pedregosa et al., Journal of Machine Learning Research 12 (2011) 2825.",),
)
_NYSTROEM_APPROXIMATION = frozendict[str, Any](
    max_exact_rows=MAX_EXACT_KERNEL_ROWS,
    approximation_note=f"The kernel is approximated from {NYSTROEM_COMPONENT_COUNT} rows.",
)
_SUBSAMPLED_TREES = frozendict[str, Any](
    is_bounded=True,
    max_exact_rows=MAX_ROWS_PER_TREE,
    approximation_note=f"Each tree is grown on {MAX_ROWS_PER_TREE:,} rows.",
)

ALGORITHMS: dict[str, Algorithm] = {
    "default": Algorithm(
        "Default model",
        lambda data, options: GaussianProcess.fit(data, MAX_EXACT_PROCESS_ROWS),
        max_exact_rows=MAX_EXACT_PROCESS_ROWS,
        approximation_note="Every row is fitted through a few hundred inducing points.",
        max_in_process_rows=200,
        uses_square_root=True,
        uses_strength_terms=True,
        description="Gaussian-process regression {}, with a solid-solution strength estimate {} "
        "among its linear terms where the inputs allow it",
        references=(
            "Rasmussen and Williams, Gaussian Processes for Machine Learning, MIT Press (2006).",
            "Maresca and Curtin, Acta Materialia 182 (2020) 235.",
        ),
    ),
    "mean": Algorithm.from_estimator(
        "Predict the mean",
        lambda parameters, *_: DummyRegressor(**parameters),
        frozendict(strategy=allowed.allow_literals("mean", "median")),
        is_bounded=True,
    ),
    "linear": Algorithm.from_estimator(
        "Linear regression", lambda parameters, *_: LinearRegression(**parameters), allowed.LINEAR
    ),
    "ridge": Algorithm.from_estimator(
        "Ridge",
        lambda parameters, *_: Ridge(**parameters),
        allowed.PENALISED,
        lambda _: {"alpha": 3.0},
    ),
    "lasso": Algorithm.from_estimator(
        "Lasso",
        estimators.build_elastic_net,
        allowed.ELASTIC_NET,
        lambda row_count: {"alpha": round(0.3 / row_count**0.5, 4)},
    ),
    "elastic_net": Algorithm.from_estimator(
        "Elastic net",
        estimators.build_elastic_net,
        allowed.ELASTIC_NET,
        lambda row_count: {"alpha": round(0.5 / row_count**0.5, 4), "l1_ratio": 0.5},
    ),
    "kernel_ridge": Algorithm.from_estimator(
        "Kernel ridge",
        estimators.standardise_target(estimators.build_kernel_ridge),
        allowed.KERNEL_RIDGE,
        lambda _: {"alpha": 0.1, "gamma": 0.3},
        **_NYSTROEM_APPROXIMATION,
    ),
    "svr": Algorithm.from_estimator(
        "Support vector regression",
        estimators.standardise_target(estimators.build_svr),
        allowed.SVR,
        lambda _: {"C": 3.0, "gamma": 0.3, "epsilon": 0.1},
        **_NYSTROEM_APPROXIMATION,
    ),
    "knn": Algorithm.from_estimator(
        "k-nearest neighbours",
        estimators.build_knn,
        allowed.NEIGHBOURS,
        lambda row_count: {"n_neighbors": 3 if row_count < 50 else 5 if row_count < 5_000 else 10},
        is_bounded=True,
    ),
    "tree": Algorithm.from_estimator(
        "Decision tree",
        estimators.build_tree,
        allowed.TREE,
        lambda row_count: {"min_samples_leaf": _get_min_leaf_size(row_count)},
        is_bounded=True,
    ),
    "forest": Algorithm.from_estimator(
        "Random forest",
        estimators.build_forest,
        allowed.FOREST,
        lambda _: {"n_estimators": 100, "max_features": 0.33},
        **_SUBSAMPLED_TREES,
    ),
    "adaboost": Algorithm.from_estimator(
        "AdaBoost",
        estimators.build_adaboost,
        allowed.ADABOOST,
        lambda row_count: {
            "n_estimators": 50,
            "learning_rate": 1.0,
            "max_depth": _get_tree_depth(row_count) + 2,
        },
        is_bounded=True,
        max_exact_rows=MAX_ROWS_PER_TREE,
        approximation_note=f"Trained on {MAX_ROWS_PER_TREE:,} rows.",
    ),
    "gradient_boosting": Algorithm.from_estimator(
        "Gradient boosting",
        estimators.build_gradient_boosting,
        allowed.GRADIENT_BOOSTING,
        lambda row_count: _get_boosting_defaults(row_count, max_features=0.33),
        **_SUBSAMPLED_TREES,
    ),
    "xgboost": Algorithm.from_estimator(
        "XGBoost",
        estimators.build_xgboost,
        allowed.XGBOOST,
        lambda row_count: _get_boosting_defaults(row_count, colsample_bytree=0.5),
        is_bounded=True,
        packages=("xgboost", "xgboost-cpu"),
    ),
    "lightgbm": Algorithm.from_estimator(
        "LightGBM",
        estimators.build_lightgbm,
        allowed.LIGHTGBM,
        lambda row_count: _get_boosting_defaults(
            row_count, colsample_bytree=0.5, min_child_samples=_get_min_leaf_size(row_count)
        ),
        is_bounded=True,
        dtype=np.float32,  # It bins in float64, where rounding error would separate equal values.
        packages=("lightgbm",),
    ),
    "neural_network": Algorithm.from_estimator(
        "Neural network",
        estimators.standardise_target(estimators.build_neural_network),
        allowed.NEURAL_NETWORK,
        lambda _: {"width": 32, "layers": 1, "alpha": 3.0},
    ),
}
