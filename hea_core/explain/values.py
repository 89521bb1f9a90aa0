"""SHAP values for any model in the catalog, with the measured rows as background."""

from dataclasses import dataclass, replace

import numpy as np

from hea_core.arrays import FloatArray, IntArray
from hea_core.cache import ContentHashed, cached, compute_content_hash
from hea_core.datasets.dataset import Samples
from hea_core.errors import SizeLimitError
from hea_core.explain.background import select_background_rows
from hea_core.explain.explainers import Attributions, Explainer, create_explainer
from hea_core.explain.explanation import PHYSICAL_BOUND, Explanation
from hea_core.models.blas import limit_blas_threads
from hea_core.models.model import FittedModel
from hea_core.models.scale import get_displayed_quantity
from hea_core.progress import Progress, ignore_progress

# A large dataset is subsampled to a size within these bounds, fewer rows if over `MAX_COST`.
MAX_EXPLAINED_ROWS = 1000
MIN_EXPLAINED_ROWS = 250
MAX_COST = 6e8
# The background is as large as `TARGET_COST` allows, and at least `MIN_BACKGROUND_ROWS`.
TARGET_COST = 3e8
MIN_BACKGROUND_ROWS = 16
# The error is estimated by explaining this many rows again, with a background this much larger.
ERROR_ESTIMATE_ROWS = 8
ERROR_BACKGROUND_FACTOR = 6
MAX_SAMPLE_COUNT = 100


def explain(model: FittedModel, progress: Progress = ignore_progress) -> Explanation:
    """Return SHAP values of every measured row, or of a seeded random sample of a large dataset.

    Args:
        model: A fitted model, such as `Study.model`. Results are cached by its dataset and recipe.
        progress: Callback that receives the completed fraction, and may raise to cancel.
    """
    return _compute_cached_explanation(_ModelCacheKey(model), progress)


def compute_explanation(
    model: FittedModel, progress: Progress = ignore_progress, *, workers: int = -1
) -> Explanation:
    """Return the same result as `explain`, without caching."""
    progress(0.0, "preparing")
    with limit_blas_threads():
        explainer = create_explainer(model, workers)
        rows = _sample_explained_rows(explainer)
        dataset = model.dataset.take(rows)
        inputs = model.encode(dataset.samples)
        background_size = compute_background_size(explainer, len(inputs))
        attributions, error = (
            _attribute_with_full_background(explainer, inputs, inputs, progress)
            if background_size >= len(inputs)
            else _attribute_with_reduced_background(explainer, inputs, background_size, progress)
        )
        explanation = _build_explanation(explainer, dataset.samples, inputs, attributions, error)
    return replace(explanation, rows=rows, lines=dataset.lines)


def explain_samples(
    model: FittedModel, samples: Samples, progress: Progress = ignore_progress
) -> Explanation:
    """Return SHAP values of arbitrary samples, with the same base value as `explain`.

    Args:
        model: A fitted model, such as `Study.model`.
        samples: 1 to `MAX_SAMPLE_COUNT` alloys with their conditions.
        progress: Callback that receives the completed fraction, and may raise to cancel.
    """
    if not 0 < len(samples) <= MAX_SAMPLE_COUNT:
        raise SizeLimitError(
            f"samples must contain 1 to {MAX_SAMPLE_COUNT} alloys, not {len(samples):,}."
        )
    progress(0.0, "preparing")
    with limit_blas_threads():
        explainer, inputs = create_explainer(model), model.encode(samples)
        background = model.encode(model.dataset.samples.take(_sample_explained_rows(explainer)))
        attributions, error = _attribute_with_full_background(
            explainer, inputs, background, progress
        )
        return _build_explanation(explainer, samples, inputs, attributions, error)


def compute_background_size(explainer: Explainer, row_count: int) -> int:
    return max(MIN_BACKGROUND_ROWS, int(TARGET_COST / (explainer.cost_per_row_pair * row_count)))


@dataclass(frozen=True, eq=False)
class _ModelCacheKey(ContentHashed):
    """A cache key for a model, which is determined by its dataset and recipe."""

    model: FittedModel

    @property
    def content_hash(self) -> str:
        return compute_content_hash(self.model.dataset, self.model.recipe)


@cached(16, on_disk=True)
def _compute_cached_explanation(key: _ModelCacheKey, progress: Progress) -> Explanation:
    return compute_explanation(key.model, progress)


def _sample_explained_rows(explainer: Explainer) -> IntArray:
    row_limit = MAX_COST / (explainer.cost_per_row_pair * MIN_BACKGROUND_ROWS)
    count = int(np.clip(row_limit, MIN_EXPLAINED_ROWS, MAX_EXPLAINED_ROWS))
    return np.sort(np.random.default_rng(0).permutation(len(explainer.model.dataset))[:count])


def _attribute_with_full_background(
    explainer: Explainer, inputs: FloatArray, background: FloatArray, progress: Progress
) -> tuple[Attributions, float]:
    attributions = explainer.compute_attributions(inputs, background, progress)
    if attributions.is_exact:
        return attributions, 0.0
    return attributions, _estimate_error(explainer, inputs, attributions, background)


def _attribute_with_reduced_background(
    explainer: Explainer, inputs: FloatArray, background_size: int, progress: Progress
) -> tuple[Attributions, float]:
    """Approximate attributions against all of `inputs` with `background_size` background rows.

    Pairwise attributions are antisymmetric, so each feature's exact values have mean zero.
    Centring therefore removes the error common to all rows, and moves the base value to the mean
    prediction. Returns the attributions and their estimated error.
    """
    prediction = explainer.predict(inputs)
    background = inputs[select_background_rows(inputs, prediction, background_size)]
    attributions = explainer.compute_attributions(inputs, background, progress)
    values = attributions.values - attributions.values.mean(axis=0)
    base = float(prediction.mean())
    attributions = replace(attributions, values=values, base=base, is_exact=False)
    rows = select_background_rows(inputs, prediction, ERROR_BACKGROUND_FACTOR * background_size)
    return attributions, _estimate_error(explainer, inputs, attributions, inputs[rows])


def _estimate_error(
    explainer: Explainer, inputs: FloatArray, attributions: Attributions, background: FloatArray
) -> float:
    """Return the RMS difference from a second estimate; biased high by that estimate's error."""
    rows = slice(None, None, -(-len(inputs) // ERROR_ESTIMATE_ROWS))
    reference = explainer.compute_attributions(inputs[rows], background, ignore_progress, seed=1)
    return float(np.sqrt(np.mean(np.square(reference.values - attributions.values[rows]))))


def _build_explanation(
    explainer: Explainer,
    samples: Samples,
    inputs: FloatArray,
    attributions: Attributions,
    error: float,
) -> Explanation:
    model, values = explainer.model, attributions.values
    features, unclipped_prediction = model.features, explainer.predict(inputs)
    clip = model.scale.clip_latent if model.scale.is_logarithmic else model.scale.clip
    prediction = clip(unclipped_prediction)
    if (clipping_offset := prediction - unclipped_prediction).any():
        features = (*features, PHYSICAL_BOUND)
        inputs = np.column_stack([inputs, clipping_offset != 0])
        values = np.column_stack([values, clipping_offset])
    return Explanation(
        target=get_displayed_quantity(model.dataset),
        features=features,
        categories=frozendict(
            {**model.encoder.categories, PHYSICAL_BOUND.key: ("not reached", "reached")}
        ),
        samples=samples,
        conditions=frozendict(model.dataset.condition_quantities),
        inputs=inputs,
        values=values,
        base=attributions.base,
        prediction=prediction,
        method=f"{'Exact' if attributions.is_exact else 'Estimated'}, from {attributions.method}",
        error=error,
    )
