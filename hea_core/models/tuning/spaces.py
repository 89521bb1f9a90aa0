"""The grid and the continuous ranges that tuning searches for each algorithm."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass

from hea_core.models.parameters import Parameter, Parameters


@dataclass(frozen=True)
class LogUniformRange:
    """A continuous parameter, searched on a logarithmic scale."""

    low: float
    high: float

    def from_unit_interval(self, position: float) -> float:
        """Return the value at `position`, from 0 to 1, rounded to three significant figures."""
        return float(f"{self.low * (self.high / self.low) ** position:.3g}")

    def to_unit_interval(self, value: float) -> float:
        return math.log(value / self.low) / math.log(self.high / self.low)


@dataclass(frozen=True)
class ParameterSpace:
    grid: Mapping[str, tuple[Parameter, ...]]
    ranges: Mapping[str, LogUniformRange] = frozendict()  # For the Bayesian stage.
    is_pruned: bool = False  # Whether that stage stops evaluating a candidate that is worse.

    def list_grid_candidates(self) -> list[Parameters]:
        combinations = itertools.product(*self.grid.values())
        return [dict(zip(self.grid, values, strict=True)) for values in combinations]


_L1_ALPHAS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3)
_GAMMAS = (0.03, 0.1, 0.3, 1.0, 3.0)
_GAMMA_RANGE = LogUniformRange(0.01, 10)
_BOOSTING_GRID = frozendict(max_depth=(2, 3, 5), n_estimators=(50, 100, 200, 300))
_BOOSTING_RANGES = frozendict(
    learning_rate=LogUniformRange(0.02, 0.3), subsample=LogUniformRange(0.5, 1)
)
_COLUMN_RANGE = LogUniformRange(0.15, 1)

# The default model fits its own hyperparameters; linear regression and the mean have none.
PARAMETER_SPACES = frozendict[str, ParameterSpace](
    ridge=ParameterSpace(
        {"alpha": (0.001, 0.01, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 1000.0)},
        {"alpha": LogUniformRange(0.001, 1000)},
    ),
    lasso=ParameterSpace({"alpha": _L1_ALPHAS}, {"alpha": LogUniformRange(0.001, 1)}),
    elastic_net=ParameterSpace(
        {"l1_ratio": (0.2, 0.5, 0.8), "alpha": _L1_ALPHAS},
        {"l1_ratio": LogUniformRange(0.05, 1), "alpha": LogUniformRange(0.001, 1)},
    ),
    kernel_ridge=ParameterSpace(
        {"gamma": _GAMMAS, "alpha": (0.001, 0.01, 0.1, 1.0, 10.0)},
        {"gamma": _GAMMA_RANGE, "alpha": LogUniformRange(0.001, 10)},
    ),
    svr=ParameterSpace(
        {"gamma": _GAMMAS, "C": (0.3, 1.0, 3.0, 10.0, 30.0)},
        {
            "gamma": _GAMMA_RANGE,
            "C": LogUniformRange(0.1, 100),
            "epsilon": LogUniformRange(0.02, 0.5),
        },
    ),
    knn=ParameterSpace(
        {"weights": ("distance", "uniform"), "n_neighbors": (1, 2, 3, 5, 8, 12, 20)}
    ),
    tree=ParameterSpace({"min_samples_leaf": (1, 2, 4, 8), "max_depth": (2, 3, 5, 8, 12, None)}),
    forest=ParameterSpace(
        {"max_features": (0.2, 0.33, 0.6), "max_depth": (4, 8, None), "n_estimators": (50, 100)}
    ),
    adaboost=ParameterSpace(
        {"max_depth": (3, 5, 7), "n_estimators": (10, 25, 50)},
        {"learning_rate": LogUniformRange(0.1, 2)},
        is_pruned=True,
    ),
    gradient_boosting=ParameterSpace(
        _BOOSTING_GRID, _BOOSTING_RANGES | {"max_features": _COLUMN_RANGE}, is_pruned=True
    ),
    xgboost=ParameterSpace(
        _BOOSTING_GRID, _BOOSTING_RANGES | {"colsample_bytree": _COLUMN_RANGE}, is_pruned=True
    ),
    lightgbm=ParameterSpace(
        _BOOSTING_GRID, _BOOSTING_RANGES | {"colsample_bytree": _COLUMN_RANGE}, is_pruned=True
    ),
    neural_network=ParameterSpace(
        {"width": (16, 64), "alpha": (0.3, 1.0, 3.0, 10.0)},
        {"alpha": LogUniformRange(0.03, 30)},
        is_pruned=True,
    ),
)
