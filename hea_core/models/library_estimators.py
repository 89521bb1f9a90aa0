"""Builders of unfitted scikit-learn estimators whose parameters are invariant to the target's unit.

Every estimator is single-threaded. Folds run in parallel instead, which is faster under load.
"""

from collections.abc import Callable
from typing import Any

lazy from lightgbm import LGBMRegressor
lazy from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
lazy from sklearn.kernel_approximation import Nystroem
lazy from sklearn.kernel_ridge import KernelRidge
lazy from sklearn.linear_model import Ridge
lazy from sklearn.neural_network import MLPRegressor
lazy from sklearn.pipeline import make_pipeline
lazy from sklearn.svm import SVR, LinearSVR
lazy from sklearn.tree import DecisionTreeRegressor
lazy from xgboost import XGBRegressor

from hea_core.arrays import FloatArray
from hea_core.models.parameters import MAX_EXACT_KERNEL_ROWS, MAX_ROWS_PER_TREE
lazy from hea_core.models import library_regressors as regressors

type EstimatorOptions = dict[str, Any]
# Takes the parameters, the number of training rows and the random seed.
type Builder = Callable[[EstimatorOptions, int, int], Any]

MAX_FULL_BATCH_ROWS = 3_000
NYSTROEM_COMPONENT_COUNT = 500
MAX_COORDINATE_DESCENT_ITERATIONS = 2_000
SVR_ITERATIONS_PER_ROW = 200


def compute_gamma_scale(inputs: FloatArray) -> float:
    """Return the `gamma` at which two typical rows of `inputs` have an RBF similarity of e⁻²."""
    return 1 / (float(inputs.var(axis=0).sum()) or 1.0)


def standardise_target(factory: Callable[[EstimatorOptions, FloatArray, int], Any]) -> Builder:
    """Return a builder that calls `factory` with the training inputs and a standardised target."""
    return lambda parameters, _, seed: regressors.StandardisedTargetRegressor(
        factory, parameters, seed
    )


def _pop_kernel_parameters(parameters: EstimatorOptions, inputs: FloatArray) -> EstimatorOptions:
    """Remove and return the kernel's parameters. Only RBF overrides the library's `gamma`."""
    kernel, gamma = parameters.pop("kernel", "rbf"), parameters.pop("gamma")
    if kernel == "rbf":
        return {"kernel": kernel, "gamma": gamma * compute_gamma_scale(inputs)}
    return {"kernel": kernel}


def _build_nystroem_pipeline(kernel_parameters: EstimatorOptions, estimator: Any, seed: int) -> Any:
    kernel = Nystroem(**kernel_parameters, n_components=NYSTROEM_COMPONENT_COUNT, random_state=seed)
    return make_pipeline(kernel, estimator)


def _compute_epoch_count(row_count: int) -> int:
    """Return the epochs for a stochastic solver, which needs fewer as `row_count` grows."""
    return max(30, 1_000_000 // row_count)


def build_kernel_ridge(parameters: EstimatorOptions, inputs: FloatArray, seed: int) -> Any:
    kernel_parameters = _pop_kernel_parameters(parameters, inputs)
    if len(inputs) > MAX_EXACT_KERNEL_ROWS:
        return _build_nystroem_pipeline(kernel_parameters, Ridge(**parameters, copy_X=False), seed)
    return KernelRidge(**kernel_parameters, **parameters)


def build_svr(parameters: EstimatorOptions, inputs: FloatArray, seed: int) -> Any:
    kernel_parameters = _pop_kernel_parameters(parameters, inputs)
    if len(inputs) > MAX_EXACT_KERNEL_ROWS:
        epoch_count = _compute_epoch_count(len(inputs))
        linear_model = LinearSVR(**parameters, max_iter=epoch_count, random_state=seed)
        return _build_nystroem_pipeline(kernel_parameters, linear_model, seed)
    return SVR(**kernel_parameters, **parameters, max_iter=SVR_ITERATIONS_PER_ROW * len(inputs))


def build_neural_network(parameters: EstimatorOptions, inputs: FloatArray, seed: int) -> Any:
    parameters["hidden_layer_sizes"] = (parameters.pop("width"),) * parameters.pop("layers")
    if len(inputs) <= MAX_FULL_BATCH_ROWS:
        return MLPRegressor(solver="lbfgs", max_iter=100, random_state=seed, **parameters)
    batch_size = 256
    # scikit-learn divides the penalty by the batch size, not by the row count.
    parameters["alpha"] *= batch_size / len(inputs)
    return MLPRegressor(
        batch_size=batch_size,
        learning_rate_init=0.005,
        max_iter=_compute_epoch_count(len(inputs)),
        random_state=seed,
        **parameters,
    )


def build_elastic_net(parameters: EstimatorOptions, row_count: int, seed: int) -> Any:
    defaults = {"l1_ratio": 1.0, "precompute": True, "max_iter": MAX_COORDINATE_DESCENT_ITERATIONS}
    return regressors.StandardisedElasticNet(**defaults | parameters)


def build_knn(parameters: EstimatorOptions, row_count: int, seed: int) -> Any:
    overrides = {"n_neighbors": min(parameters["n_neighbors"], row_count)}
    return regressors.SingleThreadedKnn(**{"weights": "distance"} | parameters | overrides)


def build_tree(parameters: EstimatorOptions, row_count: int, seed: int) -> Any:
    return DecisionTreeRegressor(**parameters, random_state=seed)


def build_forest(parameters: EstimatorOptions, row_count: int, seed: int) -> Any:
    defaults = {"max_samples": MAX_ROWS_PER_TREE} if row_count > MAX_ROWS_PER_TREE else {}
    return RandomForestRegressor(**defaults | parameters, random_state=seed)


def build_adaboost(parameters: EstimatorOptions, row_count: int, seed: int) -> Any:
    tree = DecisionTreeRegressor(max_depth=parameters.pop("max_depth"))
    return regressors.SubsampledAdaBoost(tree, **parameters, random_state=seed)


def build_gradient_boosting(parameters: EstimatorOptions, row_count: int, seed: int) -> Any:
    overrides = {"subsample": min(parameters["subsample"], MAX_ROWS_PER_TREE / row_count)}
    return GradientBoostingRegressor(**parameters | overrides, random_state=seed)


def _get_max_bin(row_count: int) -> int:
    """Return the histogram size. On a small table, scanning empty bins dominates the run time."""
    return 63 if row_count < 2_000 else 255


def build_xgboost(parameters: EstimatorOptions, row_count: int, seed: int) -> Any:
    defaults = {"max_bin": _get_max_bin(row_count)}
    return XGBRegressor(**defaults | parameters, n_jobs=1, random_state=seed)


def build_lightgbm(parameters: EstimatorOptions, row_count: int, seed: int) -> Any:
    defaults: EstimatorOptions = {
        "max_bin": _get_max_bin(row_count),
        "min_data_in_bin": 1,
        "subsample_freq": 1,
        "deterministic": True,
        "force_col_wise": True,
        "verbose": -1,
    }
    return LGBMRegressor(**defaults | parameters, n_jobs=1, random_state=seed)
