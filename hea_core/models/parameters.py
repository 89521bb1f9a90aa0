"""Parameter types, and the allowed values of each family of algorithms.

A study file is untrusted input, so only allowlisted parameters reach a library: some of LightGBM's
and XGBoost's open files or network connections.
"""

from dataclasses import dataclass
from typing import Literal

Parameter = bool | int | float | str | None
Parameters = dict[str, Parameter]
Effort = Literal["quick", "grid", "bayesian"]
DescriptorForm = Literal["standard", "printed"]
Scaling = Literal["standard", "minmax"]

# The key that records the tuning effort among a recipe's parameters. Tuned values depend on every
# row, so cross-validation must repeat the tuning inside each fold.
TUNED_BY = "tuned_by"

# Above these numbers of training rows, the exact algorithm takes minutes or gigabytes.
MAX_EXACT_PROCESS_ROWS = 1_500
MAX_EXACT_KERNEL_ROWS = 3_000
MAX_ROWS_PER_TREE = 5_000


@dataclass(frozen=True)
class AllowedValues:
    """A closed numeric range, a tuple of literal values, or both."""

    low: float | None = None
    high: float = 0
    is_integer: bool = False
    literals: tuple[Parameter, ...] = ()

    def __contains__(self, value: object) -> bool:
        if any(type(value) is type(literal) and value == literal for literal in self.literals):
            return True
        if self.low is None or isinstance(value, bool) or not isinstance(value, int | float):
            return False
        return self.low <= value <= self.high and (isinstance(value, int) or not self.is_integer)

    def describe(self) -> str:
        options = [repr(literal) for literal in self.literals]
        if self.low is not None:
            kind = "an integer" if self.is_integer else "a number"
            options.insert(0, f"{kind} from {self.low:g} to {self.high:g}")
        return " or ".join(options)


def allow_integers(low: int, high: int, *literals: Parameter) -> AllowedValues:
    return AllowedValues(low, high, is_integer=True, literals=literals)


def allow_literals(*literals: Parameter) -> AllowedValues:
    return AllowedValues(literals=literals)


_BOOLEAN = allow_literals(True, False)
_NON_NEGATIVE = AllowedValues(0, 1e12)
_POSITIVE = AllowedValues(1e-12, 1e12)
_FRACTION = AllowedValues(1e-3, 1)
_ROW_COUNT = allow_integers(1, 100_000)

LINEAR = frozendict(fit_intercept=_BOOLEAN, positive=_BOOLEAN)
PENALISED = frozendict(
    alpha=_NON_NEGATIVE, **LINEAR, max_iter=allow_integers(1, 100_000), tol=_POSITIVE
)
ELASTIC_NET = frozendict(PENALISED, l1_ratio=AllowedValues(0, 1))
_KERNEL = frozendict(
    kernel=allow_literals("rbf", "linear", "poly", "polynomial", "sigmoid", "laplacian"),
    gamma=_POSITIVE,
    degree=allow_integers(1, 10),
    coef0=AllowedValues(-1e6, 1e6),
)
KERNEL_RIDGE = frozendict(_KERNEL, alpha=_NON_NEGATIVE)
SVR = frozendict(_KERNEL, C=_POSITIVE, epsilon=_NON_NEGATIVE, tol=_POSITIVE)
NEIGHBOURS = frozendict(
    n_neighbors=allow_integers(1, 1_000),
    weights=allow_literals("distance", "uniform"),
    p=AllowedValues(1, 10),
    metric=allow_literals("minkowski", "euclidean", "manhattan", "chebyshev"),
)
_DEPTH = frozendict(max_depth=allow_integers(1, 100, None))
_ENSEMBLE = frozendict(n_estimators=allow_integers(1, 5_000))
TREE = frozendict(
    _DEPTH,
    min_samples_leaf=_ROW_COUNT,
    min_samples_split=allow_integers(2, 100_000),
    max_leaf_nodes=allow_integers(2, 100_000, None),
    max_features=AllowedValues(1e-3, 500, literals=("sqrt", "log2", None)),
    min_impurity_decrease=_NON_NEGATIVE,
    ccp_alpha=_NON_NEGATIVE,
)
FOREST = frozendict(TREE | _ENSEMBLE, bootstrap=_BOOLEAN, max_samples=_FRACTION)
_BOOSTING = frozendict(_ENSEMBLE | _DEPTH, learning_rate=AllowedValues(1e-6, 10))
ADABOOST = frozendict(_BOOSTING, loss=allow_literals("linear", "square", "exponential"))
GRADIENT_BOOSTING = frozendict(
    TREE | _BOOSTING,
    subsample=_FRACTION,
    loss=allow_literals("squared_error", "absolute_error", "huber"),
)
_HISTOGRAM_BOOSTING = frozendict(
    _BOOSTING,
    subsample=_FRACTION,
    colsample_bytree=_FRACTION,
    colsample_bynode=_FRACTION,
    reg_alpha=_NON_NEGATIVE,
    reg_lambda=_NON_NEGATIVE,
    min_child_weight=_NON_NEGATIVE,
    max_bin=allow_integers(2, 1_024),
)
XGBOOST = frozendict(
    _HISTOGRAM_BOOSTING,
    colsample_bylevel=_FRACTION,
    gamma=_NON_NEGATIVE,
    max_leaves=allow_integers(0, 4_096),
    tree_method=allow_literals("auto", "hist", "approx", "exact"),
)
LIGHTGBM = frozendict(
    _HISTOGRAM_BOOSTING,
    max_depth=allow_integers(-1, 100, None),
    num_leaves=allow_integers(2, 4_096),
    min_child_samples=_ROW_COUNT,
    min_data_in_leaf=_ROW_COUNT,
    min_data_in_bin=_ROW_COUNT,
    min_split_gain=_NON_NEGATIVE,
    subsample_freq=allow_integers(0, 100),
)
NEURAL_NETWORK = frozendict(
    width=allow_integers(1, 512),
    layers=allow_integers(1, 5),
    alpha=_NON_NEGATIVE,
    activation=allow_literals("relu", "tanh", "logistic", "identity"),
)
