"""Results cached by the content of their inputs, so that none can go stale."""

import contextlib
import dataclasses
import functools
import gzip
import hashlib
import inspect
import pickle
import sys
import threading
from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any, cast

import cachetools
import numpy as np

from hea_core import paths
from hea_core.versions import get_library_versions

MAX_DISK_BYTES = 500_000_000


def compute_content_hash(*values: object) -> str:
    """Return the SHA-256 digest of `values`: plain values, arrays and dataclasses of them."""
    digest = hashlib.sha256()
    _update_digest(digest, values)
    return digest.hexdigest()


class ContentHashed:
    """A mixin for a large frozen dataclass, so that its content is hashed only once."""

    @functools.cached_property
    def content_hash(self) -> str:
        return compute_content_hash(*_get_field_values(self))


def _get_field_values(instance: Any) -> list[object]:
    values = (getattr(instance, field.name) for field in dataclasses.fields(instance))
    return [type(instance).__name__, *values]


def _update_digest(digest: Any, value: object) -> None:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float | Enum):
        digest.update(f"{value!r},".encode())
    elif isinstance(value, bytes):
        digest.update(b"%d:" % len(value))
        digest.update(value)
    elif isinstance(value, np.ndarray):
        content = value.tobytes() if value.dtype.kind in "biuf" else repr(value.tolist())
        _update_digest(digest, (value.dtype.str, value.shape, content))
    elif isinstance(value, ContentHashed):
        _update_digest(digest, value.content_hash)
    elif dataclasses.is_dataclass(value):
        _update_digest(digest, _get_field_values(value))
    elif isinstance(value, Mapping):
        _update_digest(digest, list(value.items()))
    elif isinstance(value, tuple | list):
        digest.update(b"(")
        for item in value:
            _update_digest(digest, item)
        digest.update(b")")
    else:
        raise TypeError(f"Cannot hash the content of a {type(value).__name__}.")


def cached[**P, R](
    max_size: int, *, on_disk: bool = False
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Return a decorator that caches the last `max_size` results by their arguments' content.

    Concurrent calls with equal arguments share one computation. An argument named `progress`
    is not part of the key.
    """

    def decorate_function(function: Callable[P, R]) -> Callable[P, R]:
        # Deferred to the first call, since evaluating annotations resolves their lazy imports.
        get_signature = functools.cache(lambda: inspect.signature(function))

        def compute_key(*args: Any, **kwargs: Any) -> str:
            bound_arguments = get_signature().bind(*args, **kwargs)
            bound_arguments.apply_defaults()
            arguments = bound_arguments.arguments
            arguments.pop("progress", None)
            return compute_content_hash(function.__module__, function.__qualname__, arguments)

        @functools.wraps(function)
        def call_with_disk_cache(*args: P.args, **kwargs: P.kwargs) -> R:
            return _load_or_compute_result(
                compute_key(*args, **kwargs), lambda: function(*args, **kwargs)
            )

        memoize = cachetools.cached(
            cachetools.LRUCache(max_size), key=compute_key, condition=threading.Condition()
        )
        return cast(Callable[P, R], memoize(call_with_disk_cache if on_disk else function))

    return decorate_function


@functools.cache
def _compute_build_hash() -> str:
    """Return a hash of the code, tables and library versions that a stored result depends on."""
    files = sorted([*paths.PACKAGE_DIRECTORY.rglob("*.py"), *paths.DATA_DIRECTORY.glob("*.*")])
    contents = [file.read_bytes() for file in files]
    return compute_content_hash(sys.version, get_library_versions(), contents)


def _load_or_compute_result[R](key: str, compute: Callable[[], R]) -> R:
    directory = paths.get_cache_directory() / "results"
    path = directory / f"{compute_content_hash(_compute_build_hash(), key)}.gz"
    # A missing, damaged or read-only cache only costs time. gzip's checksum detects damage
    # that would otherwise unpickle into a wrong number.
    with contextlib.suppress(Exception):
        return cast(R, pickle.loads(gzip.decompress(path.read_bytes())))
    result = compute()
    with contextlib.suppress(OSError):
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        paths.write_atomically(path, gzip.compress(pickle.dumps(result), compresslevel=0))
        total_bytes = 0
        for file in sorted(directory.iterdir(), key=lambda file: -file.stat().st_mtime):
            total_bytes += file.stat().st_size
            if total_bytes > MAX_DISK_BYTES:
                file.unlink()
    return result
