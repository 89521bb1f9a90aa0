"""SHAP explainers: the fastest valid method for each type of model."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
lazy import shap
lazy from xgboost import DMatrix

from hea_core.arrays import FloatArray
from hea_core.explain import coalitions
from hea_core.explain.neighbours import IncrementalNeighbourPredictor, supports_incremental_search
from hea_core.models.model import FittedModel
from hea_core.progress import Progress
lazy from hea_core.models.library_regressors import LibraryRegressor

# Maps scaled inputs to their contributions, with the base value as the last column.
type ContributionFunction = Callable[[FloatArray], FloatArray]

LINEAR_ALGORITHMS = ("linear", "ridge", "lasso", "elastic_net")
TREE_ALGORITHMS = ("tree", "forest", "gradient_boosting")
# TreeExplainer stores node indices as 16-bit integers.
MAX_NODE_COUNT = 2**15 - 1
# TreeExplainer holds the GIL, so other server threads run only between batches.
BATCH_ROWS = 20

# Costs replace timings, so that results do not depend on the machine. The unit is one kernel
# evaluation (one training row in one prediction); each prediction also has this fixed cost.
PREDICTION_OVERHEAD = 100
# Small inputs use more permutations, up to this total cost.
REFINEMENT_COST_BUDGET = 2e7
MAX_PERMUTATION_PAIRS = 16


@dataclass(frozen=True, eq=False)
class Attributions:
    values: FloatArray  # (rows x features)
    base: float
    method: str
    is_exact: bool = True


class Explainer:
    """Model-agnostic explainer that uses only predictions. Subclasses use model structure."""

    def __init__(self, model: FittedModel, workers: int = -1) -> None:
        self.model, self.workers = model, workers

    @property
    def cost_per_row_pair(self) -> float:
        """The cost of explaining one row against one background row."""
        return 2 * len(self.model.features) * (len(self.model.dataset) + PREDICTION_OVERHEAD)

    def predict(self, rows: FloatArray) -> FloatArray:
        """Return the model output that the base value and attributions sum to."""
        return self.model.scale.to_error_scale(self.model.predict_encoded(rows))

    def compute_attributions(
        self, rows: FloatArray, background: FloatArray, progress: Progress, seed: int = 0
    ) -> Attributions:
        feature_count = rows.shape[1]
        cost = self.cost_per_row_pair * len(rows) * len(background)
        pair_count = int(np.clip(REFINEMENT_COST_BUDGET / cost, 1, MAX_PERMUTATION_PAIRS))
        # Enumerate if that needs at most twice as many predictions as sampling.
        is_exact = 2**feature_count <= 2 * pair_count * 2 * feature_count
        if is_exact:
            design = coalitions.enumerate_coalitions(background)
        else:
            design = coalitions.sample_antithetic_permutations(background, pair_count, seed)
        method = "every coalition of features" if is_exact else "sampled coalitions"
        values = coalitions.compute_shapley_values(
            self.predict, rows, design, progress, self.workers
        )
        return Attributions(values, float(self.predict(background).mean()), method, is_exact)


class _NeighboursExplainer(Explainer):
    def __init__(self, model: FittedModel, workers: int) -> None:
        super().__init__(model, workers)
        regressor = get_library_regressor(model)
        inputs = regressor.scaler.transform(model.encode(model.training_set.samples))
        target = model.scale.to_latent(model.training_set.target)
        self.scaler = regressor.scaler
        self.predictor = IncrementalNeighbourPredictor(regressor.estimator, inputs, target)

    def predict(self, rows: FloatArray) -> FloatArray:
        return self.predictor.predict(self.scaler.transform(rows))


class _ModelSpecificExplainer(Explainer):
    """Explains the underlying estimator: scaled, one-hot inputs and unclipped predictions."""

    method: str
    cost_per_row_pair: float = 1.0

    def __init__(self, model: FittedModel) -> None:
        super().__init__(model)
        regressor = get_library_regressor(model)
        self.scaler, self.estimator = regressor.scaler, regressor.estimator

    def build_contribution_function(self, background: FloatArray) -> ContributionFunction:
        raise NotImplementedError

    def predict(self, rows: FloatArray) -> FloatArray:
        return np.asarray(self.estimator.predict(self.scaler.transform(rows)), dtype=float)

    def compute_attributions(
        self, rows: FloatArray, background: FloatArray, progress: Progress, seed: int = 0
    ) -> Attributions:
        compute_contributions = self.build_contribution_function(self.scaler.transform(background))
        inputs, batches = self.scaler.transform(rows), []
        for start in range(0, len(rows), BATCH_ROWS):
            progress(start / len(rows), coalitions.PROGRESS_MESSAGE)
            batches.append(compute_contributions(inputs[start : start + BATCH_ROWS]))
        contributions = np.vstack(batches).astype(float)
        feature_values = contributions[:, :-1] @ np.eye(rows.shape[1])[self.scaler.feature_indices]
        return Attributions(feature_values, float(contributions[0, -1]), self.method)


class _LinearExplainer(_ModelSpecificExplainer):
    method = "the coefficients"

    def build_contribution_function(self, background: FloatArray) -> ContributionFunction:
        centre = background.mean(axis=0)
        slopes = compute_slopes(self.estimator, background.shape[1])
        base = self.estimator.predict(centre[None])[0]
        return lambda inputs: _append_base_value(slopes * (inputs - centre), base)


class _XGBoostExplainer(_ModelSpecificExplainer):
    method = "XGBoost's own tree paths"

    def build_contribution_function(self, background: FloatArray) -> ContributionFunction:
        booster = self.estimator.get_booster()
        return _centre_contributions(
            background,
            lambda inputs: booster.predict(DMatrix(inputs, nthread=1), pred_contribs=True),
        )


class _LightGBMExplainer(_ModelSpecificExplainer):
    method = "LightGBM's own tree paths"

    def build_contribution_function(self, background: FloatArray) -> ContributionFunction:
        booster = self.estimator.booster_
        return _centre_contributions(
            background, lambda inputs: booster.predict(inputs, pred_contrib=True, num_threads=1)
        )


class _TreeExplainer(_ModelSpecificExplainer):
    method = "the shap library's TreeExplainer"

    def __init__(self, model: FittedModel) -> None:
        super().__init__(model)
        squared_depths = [tree.max_depth**2 for tree in _get_trees(self.estimator)]
        self.cost_per_row_pair = 1 + sum(squared_depths) / 2

    def build_contribution_function(self, background: FloatArray) -> ContributionFunction:
        explainer = shap.TreeExplainer(
            _round_thresholds_down(self.estimator),
            shap.maskers.Independent(background.astype(np.float32), len(background)),
            feature_perturbation="interventional",
        )
        base = self.estimator.predict(background).mean()
        return lambda inputs: _append_base_value(
            explainer.shap_values(inputs, check_additivity=False), base
        )


def create_explainer(model: FittedModel, workers: int = -1) -> Explainer:
    algorithm = model.recipe.algorithm
    if algorithm in (*LINEAR_ALGORITHMS, "mean"):
        return _LinearExplainer(model)
    if algorithm == "xgboost":
        return _XGBoostExplainer(model)
    if algorithm == "lightgbm":
        return _LightGBMExplainer(model)
    if algorithm in TREE_ALGORITHMS and all(
        tree.node_count <= MAX_NODE_COUNT
        for tree in _get_trees(get_library_regressor(model).estimator)
    ):
        return _TreeExplainer(model)
    if algorithm == "knn" and supports_incremental_search(get_library_regressor(model).estimator):
        return _NeighboursExplainer(model, workers)
    return Explainer(model, workers)


def get_library_regressor(model: FittedModel) -> LibraryRegressor:
    """Return the regressor of `model`, whose algorithm must be a scikit-learn estimator."""
    return cast(LibraryRegressor, model.regressor)


def compute_slopes(estimator: Any, input_count: int) -> FloatArray:
    """Return the change in a linear `estimator`'s prediction per unit of each input."""
    predictions = estimator.predict(np.eye(input_count + 1, input_count))
    return predictions[:-1] - predictions[-1]


def _centre_contributions(
    background: FloatArray, compute_contributions: ContributionFunction
) -> ContributionFunction:
    """Shift a booster's contributions so that their base is the mean prediction of `background`.

    The booster's own base weights each tree by the rows that were subsampled for it.
    """
    means = compute_contributions(background).astype(float)[:, :-1].mean(axis=0)
    shift = np.append(-means, means.sum())
    return lambda inputs: compute_contributions(inputs) + shift


def _append_base_value(values: FloatArray, base: float) -> FloatArray:
    return np.column_stack([values, np.full(len(values), base)])


def _get_trees(estimator: Any) -> list[Any]:
    members = getattr(estimator, "estimators_", [estimator])
    return [member.tree_ for member in np.ravel(members)]


def _round_thresholds_down(estimator: Any) -> Any:
    """Return an equivalent copy of `estimator` with split thresholds rounded down to float32.

    TreeExplainer rounds them to the nearest float32, which assigns some rows to the wrong branch.
    """
    estimator_copy = copy.deepcopy(estimator)
    for tree in _get_trees(estimator_copy):
        nearest = tree.threshold.astype(np.float32)
        below = np.nextafter(nearest, np.float32(-np.inf))
        tree.threshold[:] = np.where(nearest > tree.threshold, below, nearest)
    return estimator_copy
