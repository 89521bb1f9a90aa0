import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hea_core.design.grid import CompositionGrid, build_simplex_grid
from hea_core.errors import SizeLimitError


@st.composite
def draw_grid(draw):
    element_count, divisions = draw(st.integers(1, 4)), draw(st.integers(1, 7))
    low = tuple(draw(st.integers(0, 2)) for _ in range(element_count))
    high = tuple(draw(st.integers(0, divisions)) for _ in range(element_count))
    min_elements, max_elements = (
        draw(st.integers(1, element_count)),
        draw(st.integers(1, element_count)),
    )
    min_present_steps = tuple(draw(st.integers(1, 3)) for _ in range(element_count))
    return CompositionGrid(
        tuple("ABCD"[:element_count]),
        divisions,
        low,
        high,
        min_elements,
        max_elements,
        min_present_steps,
    )


@given(draw_grid())
def test_grid_enumerates_each_allowed_point_once(grid):
    ranges = [
        range(low, high + 1) for low, high in zip(grid.min_steps, grid.max_steps, strict=True)
    ]
    expected = [
        point
        for point in itertools.product(*ranges)
        if sum(point) == grid.divisions
        and all(
            steps == 0 or steps >= min_present_steps
            for steps, min_present_steps in zip(point, grid.min_present_steps, strict=True)
        )
        and grid.min_elements <= np.count_nonzero(point) <= grid.max_elements
    ]
    points = grid.get_points(np.arange(grid.size))
    assert sorted(map(tuple, points.tolist())) == expected
    assert grid.contains(points).all()


@pytest.mark.parametrize("element_count", [2, 4, 10, 30])
def test_grid_size_equals_binomial_coefficient(element_count):
    assert CompositionGrid.build_unbounded(("X",) * element_count, 100).size == math.comb(
        99 + element_count, element_count - 1
    )


def test_bounded_region_of_large_grid_is_enumerable():
    grid = CompositionGrid(("X",) * 30, 100, (98,) + (0,) * 29, (100,) * 30, 1, 30, (1,) * 30)
    points = grid.get_points(np.arange(grid.size))
    assert len(np.unique(points, axis=0)) == math.comb(31, 2)
    assert grid.contains(points).all()


def test_simplex_grid_rows_sum_to_one():
    grid = build_simplex_grid(4, 100)
    assert grid.shape == (176_851, 4)
    assert np.allclose(grid.sum(axis=1), 1)


def test_oversized_simplex_grid_is_rejected():
    with pytest.raises(SizeLimitError, match="4,263,421,511,271 alloys"):
        build_simplex_grid(10, 100)
