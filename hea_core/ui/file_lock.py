"""Mutual exclusion between server processes that share a work directory."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

LOCK_TIMEOUT_S = 30


@contextlib.contextmanager
def lock_file(path: Path) -> Iterator[None]:
    """Hold an exclusive lock on `path`, or continue without one if it cannot be acquired.

    SQLite's lock works on every platform, and is released when its process dies. An unwritable
    directory is not reported here, because the write that follows reports it.
    """
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError, sqlite3.Error):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            connection = sqlite3.connect(path, timeout=LOCK_TIMEOUT_S, isolation_level=None)
            stack.callback(connection.close)
            connection.execute("PRAGMA journal_mode = MEMORY")
            connection.execute("BEGIN EXCLUSIVE")
        yield
