"""The `Regressor` of the default model."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hea_core.arrays import FloatArray, IntArray
from hea_core.models.default.inputs import KernelInputTransformer
from hea_core.models.default.marginal_likelihood import fit_hyperparameters
from hea_core.models.default.posterior import Posterior, SparsePosterior
from hea_core.models.default.prior import NoiseVariances, compute_source_labels, find_source_pairs
from hea_core.models.regressor import Regressor, TrainingData, compute_row_weights

# The cost is cubic in the row count, so hyperparameters and inducing points come from subsamples.
MAX_HYPERPARAMETER_ROWS = 800
MAX_INDUCING_CANDIDATES = 2000
EXTREME_ROW_COUNT = 6


@dataclass(frozen=True, eq=False)
class GaussianProcess(Regressor):
    """A Gaussian process for the standardised latent target."""

    input_transformer: KernelInputTransformer
    target_mean: float
    target_std: float
    noise: NoiseVariances
    mean_variances: FloatArray  # Each training row's squared standard error, standardised.
    posterior: Posterior
    sparse_posterior: SparsePosterior | None  # None if the fit is exact.

    @classmethod
    def fit(cls, data: TrainingData, max_exact_rows: int) -> Self:
        """Fit to `data`, with a sparse approximation if it has more than `max_exact_rows` rows."""
        dataset, latent = data.dataset, data.latent_target
        transformer = KernelInputTransformer.fit(data.encoder, data.matrix, dataset.samples)
        target_mean, target_std = float(latent.mean()), float(latent.std()) or 1.0
        points, target = transformer.transform(data.matrix), (latent - target_mean) / target_std
        variances = data.compute_mean_variances() / target_std**2
        rows = _sample_rows(len(points), MAX_HYPERPARAMETER_ROWS)
        pairs = find_source_pairs(dataset.sources[rows])
        kernel, noise = fit_hyperparameters(
            points[rows], target[rows], transformer.kinds, pairs, variances[rows]
        )
        if len(points) <= max_exact_rows:
            pairs = find_source_pairs(dataset.sources)
            posterior = Posterior.fit_exact(
                kernel, noise, points, target, pairs, dataset.censoring, variances
            )
            return cls(transformer, target_mean, target_std, noise, variances, posterior, None)
        rows = _sample_rows(len(points), MAX_INDUCING_CANDIDATES)
        candidates = points[np.union1d(rows, _find_extreme_rows(points))]
        sparse = SparsePosterior.create_empty(kernel, noise, candidates)
        sparse = sparse.add_rows(
            points, target, compute_source_labels(dataset.sources), 1, variances
        )
        posterior = sparse.to_posterior()
        return cls(transformer, target_mean, target_std, noise, variances, posterior, sparse)

    def condition_on_rows(self, data: TrainingData, rows: IntArray) -> Self:
        dataset, target = data.dataset, (data.latent_target - self.target_mean) / self.target_std
        if sparse := self.sparse_posterior:
            labels, sign = compute_source_labels(dataset.sources), 1
            if labels.max() >= 0:  # Part of a source cannot be subtracted, so start from zero.
                sparse = replace(sparse, statistics=np.zeros_like(sparse.statistics))
            else:
                rows, sign = np.delete(np.arange(len(dataset)), rows), -1
            points = self.input_transformer.transform(data.matrix[rows])
            sparse = sparse.add_rows(
                points, target[rows], labels[rows], sign, self.mean_variances[rows]
            )
            return replace(self, posterior=sparse.to_posterior(), sparse_posterior=sparse)
        points = self.input_transformer.transform(data.matrix[rows])
        pairs = find_source_pairs(dataset.sources[rows])
        kernel, censoring = self.posterior.kernel, dataset.take(rows).censoring
        posterior = Posterior.fit_exact(
            kernel, self.noise, points, target[rows], pairs, censoring, self.mean_variances[rows]
        )
        return replace(self, posterior=posterior)

    @property
    def noise_variance(self) -> float:
        """The noise of a new specimen that is measured as the training specimens were."""
        return self.target_std**2 * self._new_specimen_variance

    @property
    def row_weights(self) -> FloatArray | None:
        if not self.mean_variances.any():
            return None
        return compute_row_weights(self.noise.total, self.mean_variances)

    @property
    def _new_specimen_variance(self) -> float:
        return self.noise.total + float(self.mean_variances.mean())

    def predict(self, matrix: FloatArray) -> FloatArray:
        points = self.input_transformer.transform(matrix)
        return self.target_mean + self.target_std * self.posterior.predict_mean(points)

    def predict_with_dispersion(self, matrix: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the mean and standard deviation of a new specimen from a new source."""
        points = self.input_transformer.transform(matrix)
        mean, variance = self.posterior.predict_mean_and_variance(points)
        std = np.sqrt(variance + self._new_specimen_variance)
        return self.target_mean + self.target_std * mean, self.target_std * std


def _find_extreme_rows(points: FloatArray) -> IntArray:
    """Return the rows at both ends of each input, which include rare categories and elements."""
    order = np.argpartition(points.T, (EXTREME_ROW_COUNT, -EXTREME_ROW_COUNT))
    return np.unique([order[:, :EXTREME_ROW_COUNT], order[:, -EXTREME_ROW_COUNT:]])


def _sample_rows(row_count: int, max_count: int) -> IntArray:
    return np.sort(np.random.default_rng(0).permutation(row_count)[:max_count])
