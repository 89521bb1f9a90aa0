"""Sampling a grid that is too large to evaluate in full."""

import numpy as np

from hea_core.arrays import FloatArray, IntArray
from hea_core.chemistry.alloys import Alloys
from hea_core.datasets.systems import get_element_fractions
from hea_core.design.grid import CompositionGrid

POINTS_PER_STRATEGY = 12_000
# Most measured alloys have no more elements than this, however many the dataset has.
MAX_SPARSE_ELEMENTS = 6
MUTATIONS_PER_POINT = 160
MAX_TRANSFER_FRACTION = 0.25


def sample_initial_points(
    grid: CompositionGrid, measured_alloys: Alloys, generator: np.random.Generator
) -> IntArray:
    """Return measured alloys, their perturbations and blends, and random alloys of few elements.

    Uniform sampling is unsuitable: with ten elements, nearly every point contains all ten, and
    lies far from any measurement.
    """
    batches = [
        _sample_faces(grid, MAX_SPARSE_ELEMENTS, generator),
        _sample_faces(grid, grid.max_elements, generator),
    ]
    measured_fractions = _project_measured_alloys(grid, measured_alloys)
    if len(measured_fractions):
        first, second = generator.choice(measured_fractions, size=(2, POINTS_PER_STRATEGY))
        weights = generator.random((POINTS_PER_STRATEGY, 1))
        batches += [
            generator.permutation(measured_fractions)[: 2 * POINTS_PER_STRATEGY],
            first * generator.lognormal(sigma=0.3, size=first.shape),
            first + 0.25 * weights * batches[0],
            first * weights + second * (1 - weights),
        ]
    points = np.vstack([_round_to_grid(grid, fractions) for fractions in batches])
    return points[grid.contains(points)]


def sample_neighbours(
    grid: CompositionGrid, points: IntArray, generator: np.random.Generator
) -> IntArray:
    """Return the points adjacent to `points`, and mutations of up to three transfers.

    A mutation can follow a limit, such as constant density, which every single step would cross.
    """
    identity = np.eye(len(grid.elements), dtype=np.intp)
    rows, columns = np.nonzero(points)
    adjacent_points = ((points[rows] - identity[columns])[:, None] + identity).reshape(
        -1, len(identity)
    )
    mutants = np.repeat(points, MUTATIONS_PER_POINT, axis=0)
    all_rows, min_present = np.arange(len(mutants)), np.array(grid.min_present_steps)
    max_transfer = max(MAX_TRANSFER_FRACTION * grid.divisions, 2) ** generator.random(len(mutants))
    for probability in (1, 0.7, 0.3):
        is_present = mutants > 0
        sources = (generator.random(mutants.shape) * is_present).argmax(axis=1)
        # Half of the transfers stay among the elements that the alloy already has.
        is_preferred = is_present & (generator.random((len(mutants), 1)) < 0.5)
        destinations = (
            generator.random(mutants.shape) + is_preferred - 2 * identity[sources]
        ).argmax(axis=1)
        transfer_size = np.ceil(max_transfer * generator.random(len(mutants))) * (
            generator.random(len(mutants)) < probability
        )
        # A source element that would fall below its least amount is transferred entirely.
        source_amount = mutants[all_rows, sources]
        amount = np.where(
            source_amount - transfer_size < min_present[sources],
            source_amount,
            transfer_size.astype(np.intp),
        )
        # A new element enters at its least amount.
        is_new_element = (amount > 0) & (mutants[all_rows, destinations] == 0)
        amount = np.where(is_new_element, np.maximum(amount, min_present[destinations]), amount)
        mutants[all_rows, sources] -= amount
        mutants[all_rows, destinations] += amount
    proposals = np.vstack([adjacent_points, mutants])
    return proposals[grid.contains(proposals)]


def _project_measured_alloys(grid: CompositionGrid, measured_alloys: Alloys) -> FloatArray:
    """Return the fractions of the grid's elements in measured alloys that are mostly of those."""
    fractions = get_element_fractions(measured_alloys, grid.elements)
    return np.unique(fractions[fractions.sum(axis=1) > 0.5], axis=0)


def _sample_faces(
    grid: CompositionGrid, max_elements: int, generator: np.random.Generator
) -> FloatArray:
    shape = (POINTS_PER_STRATEGY, len(grid.elements))
    max_elements = min(max(max_elements, grid.min_elements), grid.max_elements)
    element_counts = generator.integers(
        grid.min_elements, max_elements + 1, size=(POINTS_PER_STRATEGY, 1)
    )
    fractions = generator.exponential(size=shape) * (
        _rank_elements(grid, generator.random(shape)) < element_counts
    )
    return fractions / fractions.sum(axis=1, keepdims=True)


def _rank_elements(grid: CompositionGrid, priority: FloatArray) -> IntArray:
    """Return each element's rank in its row, from 0: required ones first, then by `priority`."""
    is_required = np.array(grid.min_steps) > 0
    return np.argsort(-(priority + 10 * is_required), axis=1).argsort(axis=1)


def _round_to_grid(grid: CompositionGrid, fractions: FloatArray) -> IntArray:
    """Return the points nearest to `fractions`. One that cannot meet the bounds has a wrong sum."""
    fractions = fractions * (_rank_elements(grid, fractions) < grid.max_elements)
    low, high = np.array(grid.min_steps), np.array(grid.max_steps)
    if max(grid.min_present_steps) > 1:
        # A fraction that is nearer to zero than to the least amount is dropped.
        is_present = (low > 0) | (2 * grid.divisions * fractions >= grid.min_present_steps)
        fractions, low = (
            fractions * is_present,
            np.maximum(low, grid.min_present_steps) * is_present,
        )
    scale = grid.divisions / np.maximum(fractions.sum(axis=1, keepdims=True), 1e-9)
    if low.any() or (high < grid.divisions).any():
        # Bisect, on a log scale, for the factor at which the clipped amounts fill the alloy.
        for power in 0.5 ** np.arange(-2, 12):
            total = np.clip(scale * fractions, low, high).sum(axis=1, keepdims=True)
            scale *= np.exp(power * np.sign(grid.divisions - total))
    amounts = np.clip(scale * fractions, low, high)
    points = amounts.astype(np.intp)
    deficit = grid.divisions - points.sum(axis=1, keepdims=True)
    return points + (np.argsort(points - amounts, axis=1).argsort(axis=1) < deficit)
