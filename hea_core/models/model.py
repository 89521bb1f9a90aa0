"""Model training, and predictions with calibrated intervals and support levels."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hea_core.arrays import FloatArray, IntArray
from hea_core.datasets.dataset import Dataset, Samples
from hea_core.errors import ModelError
from hea_core.models import intervals, splits
from hea_core.models.applicability_domain import ApplicabilityDomain, compute_held_out_distances
from hea_core.models.blas import limit_blas_threads
from hea_core.models.catalog import ALGORITHMS
from hea_core.models.features import FeatureEncoder, get_feature_quantities
from hea_core.models.intervals import PredictiveDistribution
from hea_core.models.local_errors import LocalErrorModel
from hea_core.models.prediction import Prediction
from hea_core.models.recipe import Recipe, resolve_features, resolve_parameters
from hea_core.models.regressor import FitOptions, Regressor, TrainingData
from hea_core.models.scale import TargetScale
from hea_core.models.skill import PredictiveSkill
from hea_core.models.suspects import (
    SuspectRow,
    describe_suspect_rows,
    list_suspect_rows,
    screen_rows,
)
from hea_core.progress import Progress, ignore_progress
from hea_core.quantities import Quantity

MIN_TRAINING_ROWS = 5
CHUNK_ROWS = 8192
# Sufficient to estimate a 90% quantile. Calibration stops at the fold that reaches this count.
MAX_CALIBRATION_ROWS = 3000
# Up to this size, hyperparameters fitted to all rows would bias the held-out errors low, so each
# calibration fold is refitted in full.
MAX_FULL_REFIT_ROWS = 500


@dataclass(frozen=True, eq=False)
class FittedModel:
    """A model that gives point predictions only, which is sufficient to score a fold."""

    dataset: Dataset
    recipe: Recipe
    encoder: FeatureEncoder
    regressor: Regressor
    scale: TargetScale
    training_rows: IntArray  # The rows of `dataset` that are not suspect.

    @cached_property
    def training_set(self) -> Dataset:
        return _take_rows(self.dataset, self.training_rows)

    @cached_property
    def suspect_rows(self) -> tuple[SuspectRow, ...]:
        return () if self.training_set is self.dataset else list_suspect_rows(self.dataset)

    @property
    def row_weights(self) -> FloatArray:
        """The weight of each row of `dataset`: 1 for a typical row, and 0 for a suspect one."""
        weights, training_weights = np.zeros(len(self.dataset)), self.regressor.row_weights
        weights[self.training_rows] = 1 if training_weights is None else training_weights
        return weights

    @property
    def features(self) -> tuple[Quantity, ...]:
        return get_feature_quantities(self.dataset, self.encoder.keys)

    def encode(self, samples: Samples) -> FloatArray:
        return self.encoder.encode(samples)

    def predict_latent(self, matrix: FloatArray) -> FloatArray:
        """Return latent predictions for the encoded `matrix`, without the physical bounds."""
        values = np.empty(len(matrix))
        with limit_blas_threads():
            for rows in _iterate_chunks(len(matrix)):
                values[rows] = self.regressor.predict(matrix[rows])
        return values

    def predict_encoded(self, matrix: FloatArray) -> FloatArray:
        return self.scale.from_latent(self.predict_latent(matrix))

    def predict_latent_mean(self, samples: Samples) -> FloatArray:
        """Return values that sort like `predict_mean`, but are not tied at a physical bound."""
        return _map_chunks(samples, lambda chunk: self.predict_latent(self.encode(chunk)))

    def predict_mean(self, samples: Samples) -> FloatArray:
        return _map_chunks(samples, lambda chunk: self.predict_encoded(self.encode(chunk)))

    def predict_location_and_dispersion(self, matrix: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return latent predictions within the physical bounds, and uncalibrated dispersions."""
        latent, dispersion = self.regressor.predict_with_dispersion(matrix)
        return self.scale.clip_latent(latent), dispersion


@dataclass(frozen=True, eq=False)
class Model(FittedModel):
    """A fitted model with an applicability domain, and intervals calibrated on held-out groups."""

    domain: ApplicabilityDomain
    local_errors: LocalErrorModel
    conformal_quantile: float  # The ratio of an interval's half-width to the dispersion.
    distance_scale: float  # Infinite if the regressor's own variance grows with distance.
    skill: PredictiveSkill  # On the calibration folds.

    def predict(self, samples: Samples) -> Prediction:
        value, lower, upper = self.predict_interval(samples)
        return Prediction(value, lower, upper, self.classify_support(samples))

    def predict_interval(self, samples: Samples) -> FloatArray:
        """Return three rows: the predictions, and their lower and upper bounds."""

        def predict_chunk(chunk: Samples) -> FloatArray:
            distribution = self._predict_distribution(chunk)
            values = self.scale.from_latent(distribution.location)
            return np.array([values, *distribution.compute_bounds()])

        return _map_chunks(samples, predict_chunk, leading_shape=(3,))

    def classify_support(self, samples: Samples) -> NDArray[np.int8]:
        """Return the `Support` level of each sample, without computing predictions."""
        return _map_chunks(samples, self.domain.classify).astype(np.int8)

    def support_reason(self, samples: Samples) -> str:
        """Return the reason for a sample's support level.

        Args:
            samples: Alloys with their conditions. Only the first is used.
        """
        return self.domain.explain_support(samples.take(slice(1)))

    def describe_warnings(self) -> str | None:
        """Return the text that must accompany this model's predictions, if there is any."""
        warnings = (self.describe_lack_of_skill(), self.describe_suspect_rows())
        return " ".join(filter(None, warnings)) or None

    def describe_suspect_rows(self) -> str | None:
        return describe_suspect_rows(self.suspect_rows, self.dataset.quantity.name)

    def describe_lack_of_skill(self) -> str | None:
        """Return a warning if the model predicts no better than the mean, otherwise None."""
        if self.skill.is_better_than_mean:
            return None
        r2 = f"{self.skill.r2:.2f}".replace("-", "−")
        return (
            f"The model of {self.dataset.quantity.name} is no better than the mean of its "
            f"{len(self.training_rows):,} measurements (held-out R² {r2}), "
            "so do not choose alloys by it."
        )

    def find_nearest_rows(self, samples: Samples, count: int) -> IntArray:
        """Return (samples x `count`) row indices of `dataset`, in order of increasing distance."""
        return self.training_rows[self.domain.find_nearest_rows(samples, count)]

    def chance_above(self, samples: Samples, threshold: float) -> FloatArray:
        """Return the probability that a new measurement of each sample exceeds `threshold`.

        Args:
            samples: Alloys with their conditions.
            threshold: In the target's unit. An interval's bounds give 0.95 and 0.05.
        """
        predict = self._predict_distribution
        return _map_chunks(
            samples, lambda chunk: predict(chunk).compute_probability_above(threshold)
        )

    def compute_probability_within(
        self, samples: Samples, low: float | FloatArray, high: float | FloatArray
    ) -> FloatArray:
        """Return the probability that a new measurement lies from `low` to `high`."""
        # The range is closed, so that it includes the probability mass at a physical bound.
        thresholds = np.broadcast_arrays(np.nextafter(low, -np.inf), high, np.empty(len(samples)))
        probabilities = np.empty(len(samples))
        with limit_blas_threads():
            for rows in _iterate_chunks(len(samples)):
                compute_above = self._predict_distribution(
                    samples.take(rows)
                ).compute_probability_above
                probabilities[rows] = compute_above(thresholds[0][rows]) - compute_above(
                    thresholds[1][rows]
                )
        return np.maximum(probabilities, 0)

    def expected_improvement(
        self, samples: Samples, best: float, maximise: bool = True
    ) -> FloatArray:
        """Return the expected improvement of a new measurement of each sample over `best`.

        Args:
            samples: Alloys with their conditions.
            best: The value to improve on, in the target's unit. A worse outcome counts as zero.
            maximise: Whether higher values are better.
        """
        predict = self._predict_distribution
        return _map_chunks(
            samples, lambda chunk: predict(chunk).compute_expected_improvement(best, maximise)
        )

    def predict_noise_free(self, samples: Samples) -> PredictiveDistribution:
        """Return the distribution of each sample's true value, without measurement noise.

        The local error factor is omitted too, because it is largest where the noise is.
        """
        with limit_blas_threads():
            location, dispersion = self.predict_location_and_dispersion(self.encode(samples))
            if (noise_variance := self.regressor.noise_variance) is not None:
                dispersion = np.sqrt(np.maximum(dispersion**2 - noise_variance, 0))
            else:
                dispersion *= self.domain.compute_distances(samples) / self.distance_scale
        return PredictiveDistribution(self.scale, location, self.conformal_quantile * dispersion)

    def _predict_distribution(self, samples: Samples) -> PredictiveDistribution:
        matrix = self.encode(samples)
        location, dispersion = self.predict_location_and_dispersion(matrix)
        dispersion *= self.local_errors.compute_factor(matrix)
        if self.regressor.noise_variance is None:
            distances = self.domain.compute_distances(samples)
            dispersion *= intervals.compute_distance_factor(distances, self.distance_scale)
        unmeasured_fractions = self.domain.compute_unmeasured_fractions(samples)
        dispersion *= intervals.compute_unmeasured_element_factor(unmeasured_fractions)
        return PredictiveDistribution(self.scale, location, self.conformal_quantile * dispersion)


def fit_model(dataset: Dataset, recipe: Recipe) -> FittedModel:
    """Fit `recipe` to the rows of `dataset` that are not suspect, without calibration."""
    rows = np.flatnonzero(~screen_rows(dataset).is_suspect)
    scale = TargetScale.fit(
        dataset, allow_square_root=ALGORITHMS[recipe.algorithm].uses_square_root
    )
    model = _fit_all_rows(_take_rows(dataset, rows), recipe, scale)
    return replace(model, dataset=dataset, training_rows=rows)


def _take_rows(dataset: Dataset, rows: IntArray) -> Dataset:
    return dataset if len(rows) == len(dataset) else dataset.take(rows)


def _fit_all_rows(dataset: Dataset, recipe: Recipe, scale: TargetScale) -> FittedModel:
    algorithm = ALGORITHMS[recipe.algorithm]
    encoder = FeatureEncoder.fit(dataset, resolve_features(dataset, recipe), recipe.form)
    options = FitOptions(resolve_parameters(recipe, len(dataset)), recipe.scaling, recipe.seed)
    with limit_blas_threads():
        data = TrainingData(dataset, encoder, encoder.encode(dataset.samples), scale)
        # Each parameter is within its range, but a library can reject a combination, or diverge.
        try:
            regressor = algorithm.fit_regressor(data, options)
            if recipe.parameters and not np.isfinite(regressor.predict(data.matrix[:1])).all():
                raise OverflowError("its predictions are not finite.")
        except Exception as error:
            if not recipe.parameters:
                raise
            message = f"{algorithm.name} cannot be trained with these parameters: {error}"
            raise ModelError(message) from None
    return FittedModel(dataset, recipe, encoder, regressor, scale, np.arange(len(dataset)))


def train_model(dataset: Dataset, recipe: Recipe, progress: Progress = ignore_progress) -> Model:
    """Fit `recipe` to `dataset`, and calibrate its intervals on the automatic split.

    `recipe.split` applies only to scoring: intervals from random rows would be too narrow.
    Suspect rows take no part in the calibration or the support, since an interval is for a sound
    specimen. `validation` tests each fold's rows separately, and scores all of them.
    """
    if len(dataset) < MIN_TRAINING_ROWS:
        raise ModelError(
            f"A model needs at least {MIN_TRAINING_ROWS} measurements; there are {len(dataset)}."
        )
    progress(0.0, "Fitting the model")
    model = fit_model(dataset, recipe)
    dataset = model.training_set
    folds = _make_calibration_folds(dataset, recipe.seed)
    with limit_blas_threads():
        domain = ApplicabilityDomain(dataset, model.encoder, folds)
        location, dispersion = np.hstack(list(_predict_held_out(model, folds, progress)))
        rows, scale = np.concatenate([test_rows for _, test_rows in folds]), model.scale
        residuals = scale.compute_residuals(scale.from_latent(location), dataset, rows)
        measured = dataset.target[rows]
        skill = PredictiveSkill.from_residuals(residuals, scale.to_error_scale(measured))
        errors = np.abs(scale.to_latent(measured) - location) / dispersion
        fold_of_row = np.repeat(np.arange(len(folds)), [len(test_rows) for _, test_rows in folds])
        # A prediction beyond a censored value has an unknown error, so it is excluded.
        is_known = np.ones(len(rows), dtype=bool)
        if dataset.censoring is not None and np.count_nonzero(residuals) >= MIN_TRAINING_ROWS:
            is_known = (dataset.censoring[rows] == 0) | (residuals != 0)
        rows, errors, fold_of_row = rows[is_known], errors[is_known], fold_of_row[is_known]
        distance_scale = np.inf
        if model.regressor.noise_variance is None:
            distances = compute_held_out_distances(domain.points, folds)[is_known]
            distance_scale = intervals.fit_distance_scale(errors, distances, domain.inside_radius)
            errors /= intervals.compute_distance_factor(distances, distance_scale)
        held_out_matrix = model.encode(dataset.samples.take(rows))
        local_errors = LocalErrorModel.fit(model.encoder, held_out_matrix, errors, fold_of_row)
        errors /= local_errors.compute_held_out_factor(held_out_matrix, fold_of_row)
    return Model(
        **{field.name: getattr(model, field.name) for field in fields(model)},
        domain=domain,
        local_errors=local_errors,
        conformal_quantile=intervals.compute_conformal_quantile(errors),
        distance_scale=distance_scale,
        skill=skill,
    )


def _make_calibration_folds(dataset: Dataset, seed: int) -> list[splits.Fold]:
    folds: list[splits.Fold] = []
    for train_rows, test_rows in splits.make_folds(dataset, None, seed):
        if sum(len(rows) for _, rows in folds) < MAX_CALIBRATION_ROWS:
            folds.append((train_rows, test_rows[:: 1 + len(test_rows) // MAX_CALIBRATION_ROWS]))
    return folds


def _predict_held_out(
    model: FittedModel, folds: list[splits.Fold], progress: Progress
) -> Iterator[FloatArray]:
    """Yield two rows for each of `folds`: the location and dispersion of its test rows."""
    dataset = model.training_set
    data = TrainingData(dataset, model.encoder, model.encode(dataset.samples), model.scale)
    is_large = len(dataset) > MAX_FULL_REFIT_ROWS
    for index, (train_rows, test_rows) in enumerate(folds):
        progress((index + 1) / (len(folds) + 1), "Calibrating the intervals")
        if is_large and (regressor := model.regressor.condition_on_rows(data, train_rows)):
            fold_model = replace(model, regressor=regressor)
        else:
            fold_model = _fit_all_rows(dataset.take(train_rows), model.recipe, model.scale)
        test_matrix = fold_model.encode(dataset.samples.take(test_rows))
        yield np.array(fold_model.predict_location_and_dispersion(test_matrix))


def _iterate_chunks(row_count: int) -> Iterator[slice]:
    return (slice(start, start + CHUNK_ROWS) for start in range(0, row_count, CHUNK_ROWS))


def _map_chunks(
    samples: Samples, function: Callable[[Samples], np.ndarray], leading_shape: tuple[int, ...] = ()
) -> FloatArray:
    """Apply `function` to `CHUNK_ROWS` samples at a time, which bounds the memory use."""
    results = np.empty((*leading_shape, len(samples)))
    with limit_blas_threads():
        for rows in _iterate_chunks(len(samples)):
            results[..., rows] = function(samples.take(rows))
    return results
