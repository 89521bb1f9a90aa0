import itertools
import math

import pytest

from hea_core.parallel import run_tasks


@pytest.mark.parametrize("options", [{"workers": 1}, {}, {"prefer": "threads"}])
def test_run_tasks_preserves_task_order(options):
    assert list(run_tasks(math.factorial, range(6), **options)) == [1, 1, 2, 6, 24, 120]


def test_closing_one_generator_does_not_affect_another():
    infinite_results = run_tasks(abs, itertools.count())
    finite_results = run_tasks(math.factorial, range(30))
    assert (next(infinite_results), next(finite_results)) == (0, 1)
    infinite_results.close()
    assert list(finite_results) == [math.factorial(n) for n in range(1, 30)]
