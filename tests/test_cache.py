import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from hea_core import cache
from hea_core.cache import cached, compute_content_hash


def make_counted_square(**options):
    calls = []

    def compute_square(x, power=2, progress=None):
        calls.append(x)
        return np.full(500, float(x)) ** power

    return cached(2, **options)(compute_square), calls


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("HEA_CACHE_DIR", str(tmp_path))
    return tmp_path / "results"


def test_content_hash_differs_for_different_values():
    values = ["1", 1, b"1", ("1",), ("a", "b"), ("a,b",), (("a",), "b"), None, {"a": 1}, {"a": 2}]
    values += [
        np.zeros(2),
        np.zeros((2, 1)),
        np.array(["a", "b"], object),
        np.array(["ab", ""], object),
    ]
    assert len({compute_content_hash(value) for value in values}) == len(values)


def test_content_hash_of_dataset_depends_on_target_values(strength):
    dataset = strength.dataset
    perturbed_target = dataset.target.copy()
    perturbed_target[-1] += 1e-9
    assert compute_content_hash(
        replace(dataset, target=dataset.target.copy())
    ) == compute_content_hash(dataset)
    assert compute_content_hash(replace(dataset, target=perturbed_target)) != compute_content_hash(
        dataset
    )


def test_cached_reuses_equal_calls_and_evicts_old_entries():
    compute_square, calls = make_counted_square()
    compute_square(3), compute_square(3, power=2), compute_square(x=3, progress=print)
    assert calls == [3]
    compute_square(4), compute_square(5), compute_square(3)
    assert calls == [3, 4, 5, 3]


def test_cached_computes_once_for_concurrent_callers():
    calls, barrier = [], threading.Barrier(4)

    @cached(1)
    def compute_slowly():
        calls.append(1)
        threading.Event().wait(0.05)
        return object()

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: (barrier.wait(), compute_slowly())[1], range(4)))
    assert len(calls) == len(set(results)) == 1


def test_disk_cache_persists_results_and_recomputes_corrupt_entries(cache_directory):
    make_counted_square(on_disk=True)[0](3)
    compute_square, calls = make_counted_square(on_disk=True)
    assert (compute_square(3)[0], calls) == (9, [])
    (cache_file,) = cache_directory.iterdir()
    content = bytearray(cache_file.read_bytes())
    content[len(content) // 2] ^= 1
    cache_file.write_bytes(content)
    compute_square, calls = make_counted_square(on_disk=True)
    assert (compute_square(3)[0], calls) == (9, [3])


def test_unwritable_disk_cache_still_returns_result(cache_directory):
    cache_directory.write_text("a file in place of the directory")
    assert make_counted_square(on_disk=True)[0](3)[0] == 9


def test_disk_cache_respects_size_limit(cache_directory, monkeypatch):
    monkeypatch.setattr(cache, "MAX_DISK_BYTES", 20_000)
    compute_square, _ = make_counted_square(on_disk=True)
    for x in range(20):
        compute_square(x)
    assert 0 < sum(file.stat().st_size for file in cache_directory.iterdir()) <= 20_000
