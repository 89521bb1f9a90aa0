"""The `Regressor` adapter for scikit-learn estimators, and subclasses of those estimators."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import AdaBoostRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNet
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import ThreadpoolController

from hea_core.arrays import FloatArray
from hea_core.models.features import FeatureScaler
from hea_core.models.intervals import compute_extrapolation_factor, compute_magnitude_factor
from hea_core.models.parameters import MAX_ROWS_PER_TREE, Scaling
from hea_core.models.regressor import Regressor, TrainingData, compute_row_weights
from hea_core.models.scale import TargetScale
from hea_core.models.suspects import screen_rows

PREDICTION_CHUNK_ROWS = 4_096
_THREAD_POOLS = ThreadpoolController()

# The iteration limits are deliberate time budgets, and the held-out score includes their effect.
warnings.filterwarnings("ignore", category=ConvergenceWarning)


@dataclass(frozen=True, eq=False)
class LibraryRegressor(Regressor):
    """A scikit-learn estimator, fitted to scaled features with one-hot categories."""

    estimator: Any
    scaler: FeatureScaler
    scale: TargetScale
    target: FloatArray
    feature_ranges: FloatArray  # (2 x features): the minimum and maximum in training.
    is_bounded: bool  # Whether predictions stay near the target's range under extrapolation.
    sample_weights: FloatArray | None = None

    @classmethod
    def fit(
        cls, data: TrainingData, estimator: Any, scaling: Scaling, dtype: type, is_bounded: bool
    ) -> Self:
        """Fit `estimator` to `data`, whose features are rounded to `dtype` before `scaling`."""
        scaler = replace(FeatureScaler.fit(data.encoder, data.matrix, scaling), dtype=dtype)
        weights = _compute_weights(data) if has_fit_parameter(estimator, "sample_weight") else None
        _fit_estimator(estimator, scaler.transform(data.matrix), data.latent_target, weights)
        feature_ranges = np.array([data.matrix.min(axis=0), data.matrix.max(axis=0)])
        return cls(
            estimator, scaler, data.scale, data.dataset.target, feature_ranges, is_bounded, weights
        )

    def predict(self, matrix: FloatArray) -> FloatArray:
        return np.asarray(self.estimator.predict(self.scaler.transform(matrix)), dtype=float)

    def predict_with_dispersion(self, matrix: FloatArray) -> tuple[FloatArray, FloatArray]:
        latent = self.predict(matrix) if len(matrix) else np.empty(0)  # sklearn rejects no rows.
        dispersion = compute_extrapolation_factor(matrix, self.feature_ranges, self.is_bounded)
        if not self.scale.is_logarithmic:
            dispersion *= compute_magnitude_factor(self.scale.clip_latent(latent), self.target)
        return latent, dispersion

    @property
    def row_weights(self) -> FloatArray | None:
        return self.sample_weights

    @property
    def input_importances(self) -> FloatArray | None:
        for name in ("coef_", "feature_importances_"):
            if hasattr(self.estimator, name):
                return np.abs(np.asarray(getattr(self.estimator, name), dtype=float))
        return None


def _compute_weights(data: TrainingData) -> FloatArray | None:
    """Return inverse-variance weights, or None if no row has a standard error."""
    mean_variances = data.compute_mean_variances()
    if not mean_variances.any():
        return None
    # These algorithms do not estimate the noise, so it comes from leave-one-out residuals.
    residuals = data.latent_target - data.scale.to_latent(screen_rows(data.dataset).expected)
    total_variance = float(np.mean(residuals**2))
    between_variance = max(total_variance - mean_variances.mean(), 0.1 * mean_variances.mean())
    return compute_row_weights(between_variance, mean_variances)


def _fit_estimator(
    estimator: Any, inputs: FloatArray, target: FloatArray, weights: FloatArray | None
) -> Any:
    if weights is None:
        return estimator.fit(inputs, target)
    prefix = f"{estimator.steps[-1][0]}__" if isinstance(estimator, Pipeline) else ""
    return estimator.fit(inputs, target, **{f"{prefix}sample_weight": weights})


def compute_mean_and_std(target: FloatArray) -> tuple[float, float]:
    """Return the mean and standard deviation of `target`, with 1 in place of a zero deviation."""
    return float(target.mean()), float(target.std()) or 1.0


class StandardisedElasticNet(ElasticNet):
    """An elastic net whose `alpha` applies to the standardised target. `coef_` is unscaled."""

    def fit(self, X: FloatArray, y: FloatArray, sample_weight: FloatArray | None = None) -> Self:
        target_mean, target_std = compute_mean_and_std(y)
        super().fit(X, (y - target_mean) / target_std, sample_weight)
        self.coef_: FloatArray = self.coef_ * target_std
        self.intercept_: float = self.intercept_ * target_std + target_mean
        return self


class SubsampledAdaBoost(AdaBoostRegressor):
    """AdaBoost on a random subset of at most `MAX_ROWS_PER_TREE` rows."""

    def fit(self, X: FloatArray, y: FloatArray, sample_weight: FloatArray | None = None) -> Self:
        rng = np.random.default_rng(self.random_state)
        indices = np.sort(rng.permutation(len(y))[:MAX_ROWS_PER_TREE])
        weights = None if sample_weight is None else sample_weight[indices]
        super().fit(X[indices], y[indices], weights)
        return self


class StandardisedTargetRegressor(RegressorMixin, BaseEstimator):
    """Fits the standardised target with the estimator that `factory` builds for the inputs."""

    def __init__(self, factory: Callable[..., Any], parameters: dict[str, Any], seed: int):
        self.factory = factory
        self.parameters = parameters
        self.seed = seed

    def fit(self, X: FloatArray, y: FloatArray, sample_weight: FloatArray | None = None) -> Self:
        self.target_mean_, self.target_std_ = compute_mean_and_std(y)
        model = self.factory(dict(self.parameters), X, self.seed)
        self.model_ = _fit_estimator(
            model, X, (y - self.target_mean_) / self.target_std_, sample_weight
        )
        return self

    def predict(self, X: FloatArray) -> FloatArray:
        # Chunking bounds the size of the (query rows x training rows) kernel matrix.
        chunks = np.array_split(X, 1 + len(X) // PREDICTION_CHUNK_ROWS)
        z_scores = np.concatenate([self.model_.predict(chunk) for chunk in chunks])
        return self.target_mean_ + self.target_std_ * z_scores


class SingleThreadedKnn(KNeighborsRegressor):
    """k-nearest neighbours on one thread, because tie-breaking depends on the thread count."""

    def kneighbors(self, *arguments: Any, **options: Any) -> Any:
        with _THREAD_POOLS.limit(limits=1, user_api="openmp"):
            return super().kneighbors(*arguments, **options)
