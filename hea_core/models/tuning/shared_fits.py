"""Held-out predictions for several parameter candidates from a single fit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg
import sklearn
from sklearn.linear_model import enet_path
from sklearn.svm import SVR
lazy import lightgbm
lazy import xgboost

from hea_core.arrays import FloatArray
from hea_core.models.library_estimators import (
    MAX_COORDINATE_DESCENT_ITERATIONS,
    SVR_ITERATIONS_PER_ROW,
    compute_gamma_scale,
)
from hea_core.models.library_regressors import compute_mean_and_std
from hea_core.models.recipe import Recipe, build_estimator
from hea_core.models.tuning.inner_folds import InnerFold

CandidateParameters = dict[str, Any]


@dataclass(frozen=True)
class CandidateBatch:
    """Candidates that differ only in the parameters that `SHARED_FITS` lists for `algorithm`."""

    algorithm: str
    candidates: list[CandidateParameters]
    seed: int

    def get_values(self, name: str) -> list[Any]:
        return [candidate.get(name) for candidate in self.candidates]

    def build_estimator(self, fold: InnerFold, **overrides: Any) -> Any:
        recipe = Recipe(self.algorithm, self.candidates[0] | overrides, seed=self.seed)
        return build_estimator(recipe, len(fold.target))

    def fit(self, fold: InnerFold, **overrides: Any) -> Any:
        return self.build_estimator(fold, **overrides).fit(fold.inputs, fold.target)

    def fit_largest_ensemble(self, fold: InnerFold, **overrides: Any) -> Any:
        return self.fit(fold, n_estimators=max(self.get_values("n_estimators")), **overrides)

    def compute_squared_errors(self, fold: InnerFold) -> FloatArray:
        # The inputs are finite and the candidates valid, and revalidating for each tree is slow.
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            predictions = SHARED_FITS.get(self.algorithm, _SEPARATE_FITS)[1](self, fold)
            return np.array([fold.compute_squared_error(predicted) for predicted in predictions])


def group_candidates(
    algorithm: str, candidates: list[CandidateParameters], seed: int
) -> list[CandidateBatch]:
    shared_names = SHARED_FITS.get(algorithm, _SEPARATE_FITS)[0]
    groups: dict[tuple[Any, ...], list[CandidateParameters]] = {}
    for candidate in candidates:
        key = tuple(value for name, value in candidate.items() if name not in shared_names)
        groups.setdefault(key, []).append(candidate)
    return [CandidateBatch(algorithm, group, seed) for group in groups.values()]


def _predict_single_candidate(batch: CandidateBatch, fold: InnerFold) -> Iterator[FloatArray]:
    yield batch.fit(fold).predict(fold.test_inputs)


def _centre_inputs(fold: InnerFold) -> tuple[FloatArray, FloatArray]:
    mean = fold.inputs.mean(axis=0)
    return fold.inputs - mean, fold.test_inputs - mean


def _predict_ridge(batch: CandidateBatch, fold: InnerFold) -> Iterator[FloatArray]:
    inputs, test_inputs = _centre_inputs(fold)
    mean = fold.target.mean()
    eigenvalues, eigenvectors = np.linalg.eigh(inputs.T @ inputs)
    projections = eigenvectors.T @ (inputs.T @ (fold.target - mean))
    for alpha in batch.get_values("alpha"):
        yield mean + test_inputs @ (eigenvectors @ (projections / (eigenvalues + alpha)))


def _predict_elastic_net(batch: CandidateBatch, fold: InnerFold) -> Iterator[FloatArray]:
    inputs, test_inputs = _centre_inputs(fold)
    target_mean, target_std = compute_mean_and_std(fold.target)
    alphas, coefficients, _ = enet_path(
        inputs,
        (fold.target - target_mean) / target_std,
        l1_ratio=batch.candidates[0].get("l1_ratio", 1.0),
        alphas=batch.get_values("alpha"),
        precompute=True,
        max_iter=MAX_COORDINATE_DESCENT_ITERATIONS,
    )
    for alpha in batch.get_values("alpha"):
        yield target_mean + target_std * (test_inputs @ coefficients[:, list(alphas).index(alpha)])


def _compute_squared_distances(a: FloatArray, b: FloatArray) -> FloatArray:
    squared_norms = (a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1)
    return np.maximum(squared_norms - 2 * a @ b.T, 0)


def _compute_kernel_matrices(
    batch: CandidateBatch, fold: InnerFold
) -> tuple[FloatArray, FloatArray]:
    gamma = batch.candidates[0]["gamma"] * compute_gamma_scale(fold.inputs)
    return (
        np.exp(-gamma * _compute_squared_distances(fold.inputs, fold.inputs)),
        np.exp(-gamma * _compute_squared_distances(fold.test_inputs, fold.inputs)),
    )


def _predict_kernel_ridge(batch: CandidateBatch, fold: InnerFold) -> Iterator[FloatArray]:
    kernel, test_kernel = _compute_kernel_matrices(batch, fold)
    mean = fold.target.mean()
    # For a few penalties, one Cholesky factorisation each is faster than an eigendecomposition.
    for alpha in batch.get_values("alpha"):
        factor = scipy.linalg.cho_factor(kernel + alpha * np.eye(len(kernel)), check_finite=False)
        weights = scipy.linalg.cho_solve(factor, fold.target - mean, check_finite=False)
        yield mean + test_kernel @ weights


def _predict_svr(batch: CandidateBatch, fold: InnerFold) -> Iterator[FloatArray]:
    kernel, test_kernel = _compute_kernel_matrices(batch, fold)
    target_mean, target_std = compute_mean_and_std(fold.target)
    for candidate in batch.candidates:
        estimator = SVR(
            kernel="precomputed",
            C=candidate["C"],
            epsilon=candidate["epsilon"],
            max_iter=SVR_ITERATIONS_PER_ROW * len(kernel),
        ).fit(kernel, (fold.target - target_mean) / target_std)
        offsets = test_kernel[:, estimator.support_] @ estimator.dual_coef_[0]
        yield target_mean + target_std * (offsets + estimator.intercept_[0])


def _predict_knn(batch: CandidateBatch, fold: InnerFold) -> Iterator[FloatArray]:
    estimator = batch.fit(fold, n_neighbors=max(batch.get_values("n_neighbors")))
    distances, rows = estimator.kneighbors(fold.test_inputs)
    # As in scikit-learn, neighbours at zero distance receive all the weight.
    inverse_distances = 1 / np.maximum(distances, 1e-100)
    for candidate in batch.candidates:
        count = candidate["n_neighbors"]
        weights = inverse_distances[:, :count] if candidate["weights"] == "distance" else None
        yield np.average(fold.target[rows[:, :count]], axis=1, weights=weights)


def _predict_at_depths(tree: Any, test_inputs: np.ndarray, depths: list[int | None]) -> FloatArray:
    """Return (depths x rows) predictions, by truncating each decision path at each of `depths`."""
    paths = tree.tree_.decision_path(test_inputs)
    first, last = paths.indptr[:-1], paths.indptr[1:] - 1
    steps = [last if depth is None else np.minimum(first + depth, last) for depth in depths]
    return tree.tree_.value[paths.indices[np.array(steps)], 0, 0]


def _to_tree_inputs(inputs: FloatArray) -> np.ndarray:
    return np.ascontiguousarray(inputs, dtype=np.float32)


def _predict_tree(batch: CandidateBatch, fold: InnerFold) -> Iterator[FloatArray]:
    tree = batch.fit(fold, max_depth=None)
    test_inputs = _to_tree_inputs(fold.test_inputs)
    yield from _predict_at_depths(tree, test_inputs, batch.get_values("max_depth"))


def _predict_forest(batch: CandidateBatch, fold: InnerFold) -> Iterator[FloatArray]:
    trees = batch.fit_largest_ensemble(fold, max_depth=None).estimators_
    test_inputs, depths = _to_tree_inputs(fold.test_inputs), batch.get_values("max_depth")
    tree_predictions = np.array([_predict_at_depths(tree, test_inputs, depths) for tree in trees])
    for index, count in enumerate(batch.get_values("n_estimators")):
        yield tree_predictions[:count, index].mean(axis=0)


def _predict_adaboost(batch: CandidateBatch, fold: InnerFold) -> Iterator[FloatArray]:
    booster = batch.fit_largest_ensemble(fold)
    test_inputs = _to_tree_inputs(fold.test_inputs)
    tree_predictions = np.array(
        [tree.tree_.predict(test_inputs).ravel() for tree in booster.estimators_]
    )
    columns = np.arange(tree_predictions.shape[1])
    for count in batch.get_values("n_estimators"):
        order = np.argsort(tree_predictions[:count], axis=0)
        cumulative_weights = np.cumsum(booster.estimator_weights_[order], axis=0)
        median = (cumulative_weights >= cumulative_weights[-1] / 2).argmax(axis=0)
        yield tree_predictions[order[median, columns], columns]


def _predict_xgboost(batch: CandidateBatch, fold: InnerFold) -> Iterator[FloatArray]:
    # Use the low-level API, because `fit` also copies and serialises the model.
    regressor = batch.build_estimator(fold)
    training_data = xgboost.QuantileDMatrix(
        fold.inputs, fold.target, max_bin=regressor.max_bin, nthread=1
    )
    booster = xgboost.Booster(regressor.get_xgb_params(), [training_data])
    for iteration in range(max(batch.get_values("n_estimators"))):
        booster.update(training_data, iteration)
    for count in batch.get_values("n_estimators"):
        yield booster.inplace_predict(fold.test_inputs, iteration_range=(0, count))


def _predict_gradient_boosting(batch: CandidateBatch, fold: InnerFold) -> Iterator[FloatArray]:
    """Predict with XGBoost at zero penalty, which is equivalent and several times faster."""
    xgboost_candidates = []
    for candidate in map(dict, batch.candidates):
        column_sampling = {"colsample_bytree": 1, "colsample_bynode": candidate.pop("max_features")}
        xgboost_candidates.append(candidate | column_sampling | {"reg_lambda": 0})
    return _predict_xgboost(CandidateBatch("xgboost", xgboost_candidates, batch.seed), fold)


def _predict_lightgbm(batch: CandidateBatch, fold: InnerFold) -> Iterator[FloatArray]:
    parameters = batch.build_estimator(fold).get_params() | {"objective": "regression"}
    training_data = lightgbm.Dataset(fold.inputs, fold.target, params=parameters)
    booster = lightgbm.Booster(parameters, training_data)
    for _ in range(max(batch.get_values("n_estimators"))):
        booster.update()
    for count in batch.get_values("n_estimators"):
        yield np.asarray(booster.predict(fold.test_inputs, num_iteration=count, num_threads=1))


# The parameters that one fit covers, and the function that predicts for each candidate.
type SharedFit = tuple[set[str], Callable[[CandidateBatch, InnerFold], Iterator[FloatArray]]]

_SEPARATE_FITS: SharedFit = (set(), _predict_single_candidate)
SHARED_FITS = frozendict[str, SharedFit](
    ridge=({"alpha"}, _predict_ridge),
    lasso=({"alpha"}, _predict_elastic_net),
    elastic_net=({"alpha"}, _predict_elastic_net),
    kernel_ridge=({"alpha"}, _predict_kernel_ridge),
    svr=({"C", "epsilon"}, _predict_svr),
    knn=({"n_neighbors", "weights"}, _predict_knn),
    tree=({"max_depth"}, _predict_tree),
    forest=({"max_depth", "n_estimators"}, _predict_forest),
    adaboost=({"n_estimators"}, _predict_adaboost),
    gradient_boosting=({"n_estimators"}, _predict_gradient_boosting),
    xgboost=({"n_estimators"}, _predict_xgboost),
    lightgbm=({"n_estimators"}, _predict_lightgbm),
)
