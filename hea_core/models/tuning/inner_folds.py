"""The inner folds of nested cross-validation, encoded once for all algorithms and candidates."""

from dataclasses import dataclass, replace

import numpy as np

from hea_core.arrays import FloatArray
from hea_core.cache import cached
from hea_core.datasets.dataset import Dataset
from hea_core.models.features import FeatureEncoder, FeatureScaler
from hea_core.models.recipe import Recipe, resolve_features
from hea_core.models.scale import TargetScale
from hea_core.models.splits import make_folds, resolve_usable_split
from hea_core.models.suspects import drop_suspect_rows

INNER_FOLD_COUNT = 3
# A search takes hundreds of fits, so a larger table is subsampled.
MAX_TUNING_ROWS = 1_500


@dataclass(frozen=True, eq=False)
class InnerFold:
    inputs: FloatArray
    target: FloatArray  # On the latent scale.
    test_inputs: FloatArray
    test_set: Dataset
    scale: TargetScale

    def compute_squared_error(self, predicted: FloatArray) -> float:
        """Return the sum of squared residuals of `predicted`, which is on the latent scale."""
        values = self.scale.from_latent(predicted)
        return float(np.sum(self.scale.compute_residuals(values, self.test_set, slice(None)) ** 2))


def make_inner_folds(training_set: Dataset, recipe: Recipe) -> list[InnerFold]:
    """Split `training_set` as the outer folds are split, so that tuning optimises their score."""
    training_set = drop_suspect_rows(training_set)
    rows = np.random.default_rng(recipe.seed).permutation(len(training_set))[:MAX_TUNING_ROWS]
    features = resolve_features(training_set, recipe)
    encoding_recipe = replace(recipe, algorithm="mean", parameters={}, features=features)
    return _encode_folds(training_set.take(np.sort(rows)), encoding_recipe)


@cached(24)
def _encode_folds(dataset: Dataset, recipe: Recipe) -> list[InnerFold]:
    split = resolve_usable_split(dataset, recipe.split)
    folds = []
    for train_rows, test_rows in make_folds(dataset, split, recipe.seed, INNER_FOLD_COUNT):
        training_set = dataset.take(train_rows)
        features = resolve_features(training_set, recipe)
        encoder = FeatureEncoder.fit(training_set, features, recipe.form)
        matrix = encoder.encode(dataset.samples)
        inputs = FeatureScaler.fit(encoder, matrix[train_rows], recipe.scaling).transform(matrix)
        scale = TargetScale.fit(training_set)
        target, test_set = scale.to_latent(training_set.target), dataset.take(test_rows)
        folds.append(InnerFold(inputs[train_rows], target, inputs[test_rows], test_set, scale))
    return folds
