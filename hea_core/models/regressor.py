"""The interface between a model and the algorithm that it wraps."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from hea_core.arrays import FloatArray, IntArray
from hea_core.datasets.dataset import Dataset
from hea_core.models.features import FeatureEncoder
from hea_core.models.parameters import Parameters, Scaling
from hea_core.models.scale import TargetScale
from hea_core.models.specimen_scatter import SpecimenScatter, get_confirmed_mask


@dataclass(frozen=True, eq=False)
class TrainingData:
    """A dataset with its encoded features and the scale on which its target is fitted."""

    dataset: Dataset
    encoder: FeatureEncoder
    matrix: FloatArray  # (rows x features), unscaled.
    scale: TargetScale

    @property
    def latent_target(self) -> FloatArray:
        return self.scale.to_latent(self.dataset.target)

    def compute_mean_variances(self) -> FloatArray:
        """Return each row's squared standard error on the latent scale; zeros if none is known."""
        if (scatter := SpecimenScatter.from_dataset(self.dataset)) is None:
            return np.zeros(len(self.dataset))
        slopes = self.scale.compute_slopes(self.dataset.target, scatter.stds)
        return scatter.compute_mean_variances(slopes, get_confirmed_mask(self.dataset))


def compute_row_weights(between_variance: float, mean_variances: FloatArray) -> FloatArray:
    """Return each row's inverse variance, relative to that of the median row."""
    variances = between_variance + mean_variances
    return np.median(variances) / variances


@dataclass(frozen=True)
class FitOptions:
    parameters: Parameters  # The algorithm's defaults, overridden by the recipe's.
    scaling: Scaling
    seed: int


class Regressor(Protocol):
    """A fitted algorithm. It maps encoded rows to values on the latent scale of the target.

    A subclass must implement the two `predict` methods. The other members are optional.
    """

    def predict(self, matrix: FloatArray) -> FloatArray:
        """Return the latent prediction for each row of `matrix`."""

    def predict_with_dispersion(self, matrix: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the latent predictions and the relative size of each one's error, uncalibrated."""

    @property
    def noise_variance(self) -> float | None:
        """The part of the squared dispersion that is measurement noise.

        None means that the dispersion is not a posterior standard deviation. The model then
        increases it with the distance from the training rows.
        """
        return None

    @property
    def row_weights(self) -> FloatArray | None:
        """The weight of each training row, where the median is 1. None if all are equal."""
        return None

    @property
    def input_importances(self) -> FloatArray | None:
        """The algorithm's own importance of each input, with categories one-hot encoded."""
        return None

    def condition_on_rows(self, data: TrainingData, rows: IntArray) -> Regressor | None:
        """Return a copy with the same hyperparameters, fitted to only `rows` of `data`.

        `data` is the original training data. None means that a full refit is required.
        """
        return None
