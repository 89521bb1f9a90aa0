"""One browser's studies on disk, shared by its tabs and by every server on the work directory.

Each study is a file `TOKEN.STUDY_ID.hea`. `TOKEN.present` holds the ID that a new tab opens.
"""

import contextlib
import re
import secrets
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import cachetools

from hea_core import paths
from hea_core.cache import compute_content_hash
from hea_core.errors import HeaError
from hea_core.persistence import study_file
from hea_core.study import Study
from hea_core.ui.file_lock import lock_file

DEFAULT_STUDY_ID = "study"  # The active ID while `TOKEN.present` does not exist.
MAX_CACHED_STUDIES = 4

_STUDY_ID_PATTERN = re.compile(r"[a-z0-9-]+")

type FileSignature = tuple[int, int, int] | None


@dataclass(frozen=True)
class StudySummary:
    """The metadata that a list of studies displays, without the study's data."""

    study_id: str
    title: str
    shortlist_count: int
    pinned_count: int
    added_count: int
    modified_at: datetime
    content_hash: str
    is_unmodified_example: bool


@dataclass(frozen=True)
class _CacheEntry:
    study: Study
    signature: FileSignature  # The file's signature at the last read or write.
    has_predictions: bool = False


def create_study_id() -> str:
    return secrets.token_hex(8)


class StudyStore:
    def __init__(self, token: str) -> None:
        self.token = token
        self.lock = threading.RLock()
        self.save_error: str | None = None
        self.notices: list[str] = []  # Messages about files that could not be read or deleted.
        self._directory = paths.get_work_directory() / "visitors"
        self._lock_path = paths.get_work_directory() / "locks" / token
        self._active_id_path = self._directory / f"{token}.present"
        self._cache: cachetools.LRUCache[str, _CacheEntry] = cachetools.LRUCache(MAX_CACHED_STUDIES)
        self._unsaved_entries: dict[str, _CacheEntry] = {}
        self._unsaved_active_id: str | None = None
        self._summaries: dict[str, tuple[FileSignature, StudySummary]] = {}
        with contextlib.suppress(OSError):
            # Delete the files of interrupted saves. The lock protects a save still in progress.
            for partial_file in self._directory.glob(f".{token}.*.part"):
                with self.open_transaction():
                    partial_file.unlink(missing_ok=True)

    @contextlib.contextmanager
    def open_transaction(self) -> Iterator[None]:
        """Exclude other tabs and servers between a `load` and a `save`. It is not reentrant."""
        with self.lock, lock_file(self._lock_path):
            yield

    def load(self, study_id: str) -> Study | None:
        """Return the latest version, whichever server wrote it, or None if there is none."""
        with self.lock:
            if study_id in self._unsaved_entries:
                return self._unsaved_entries[study_id].study
            signature, entry = self._get_signature(study_id), self._cache.get(study_id)
            if entry is None or entry.signature != signature:
                if (stored_file := self.read_file(study_id)) is None:
                    return None
                entry = _CacheEntry(stored_file.study, signature, bool(stored_file.predictions))
                self._cache[study_id] = entry
            return entry.study

    def read_file(self, study_id: str) -> study_file.StudyFile | None:
        path = self._get_path(study_id)
        if self._get_signature(study_id) is None:
            return None
        try:
            return study_file.read_study_file(path)
        except HeaError as error:
            # Rename the file, so that the next save cannot overwrite recoverable data.
            with contextlib.suppress(OSError):
                path = path.replace(path.with_name(f"unopened-{secrets.token_hex(4)}.hea"))
            message = f"Your earlier work could not be reopened. {error} It is kept as {path}."
            if message not in self.notices:
                self.notices.append(message)
            return None

    def save(self, study_id: str, study: Study) -> None:
        """Write `study`. If that fails it stays in memory, and the next save tries again."""
        with self.lock:
            previous_entry = self._unsaved_entries.get(study_id) or self._cache.get(study_id)
            signature = (
                previous_entry.signature if previous_entry else self._get_signature(study_id)
            )
            self._unsaved_entries[study_id] = _CacheEntry(study, signature)
            self.save_error = None
            for unsaved_id in list(self._unsaved_entries):
                try:
                    self._write_file(unsaved_id)
                except (OSError, HeaError) as error:
                    self.save_error = getattr(error, "strerror", None) or str(error)

    def is_missing_predictions(self, study_id: str) -> bool:
        """Return whether the study was last loaded or saved without reference predictions."""
        with self.lock:
            entry = self._unsaved_entries.get(study_id) or self._cache.get(study_id)
            return entry is not None and not entry.has_predictions

    def delete(self, study_id: str) -> bool:
        """Delete the study, and return whether that succeeded."""
        with self.lock:
            try:
                if self._get_signature(study_id):
                    self._get_path(study_id).unlink()
            except OSError as error:
                self.notices.append(f"The study could not be deleted: {error.strerror}.")
                return False
            for entries in (self._unsaved_entries, self._cache, self._summaries):
                entries.pop(study_id, None)
            return True

    def list_studies(self) -> list[StudySummary]:
        """List every study, the most recently modified first."""
        with self.lock:
            study_ids = set(self._unsaved_entries)
            with contextlib.suppress(OSError):
                files = self._directory.glob(f"{self.token}.*.hea")
                study_ids.update(file.name.split(".")[1] for file in files)
            summaries = filter(None, map(self._summarize_study, sorted(study_ids)))
            return sorted(summaries, key=lambda summary: summary.modified_at, reverse=True)

    def get_active_id(self) -> str:
        if self._unsaved_active_id:
            return self._unsaved_active_id
        with contextlib.suppress(OSError, ValueError):
            if _STUDY_ID_PATTERN.fullmatch(study_id := self._active_id_path.read_text()):
                return study_id
        return DEFAULT_STUDY_ID

    def set_active_id(self, study_id: str) -> None:
        """Set the study that a new tab opens. The ID stays in memory until the study has a file."""
        if self._unsaved_active_id or study_id != self.get_active_id():
            self._unsaved_active_id = study_id
            if self._get_signature(study_id):
                with contextlib.suppress(OSError):
                    paths.write_atomically(self._active_id_path, study_id.encode())
                    self._unsaved_active_id = None

    def _write_file(self, study_id: str) -> None:
        entry, path = self._unsaved_entries[study_id], self._get_path(study_id)
        has_predictions = entry.study.has_trained_model
        content = study_file.serialize_study(entry.study, with_predictions=has_predictions)
        self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self._get_signature(study_id) not in (None, entry.signature):
            # Another server wrote the file after this one's save failed. Keep both versions.
            path.replace(self._get_path(create_study_id()))
        paths.write_atomically(path, content)
        self._cache[study_id] = _CacheEntry(
            entry.study, self._get_signature(study_id), has_predictions
        )
        del self._unsaved_entries[study_id]

    def _summarize_study(self, study_id: str) -> StudySummary | None:
        signature = None if study_id in self._unsaved_entries else self._get_signature(study_id)
        cached_signature, summary = self._summaries.get(study_id, (None, None))
        if signature and signature == cached_signature:
            return summary
        if (study := self.load(study_id)) is None:
            return None
        summary = StudySummary(
            study_id,
            study.title,
            len(study.shortlist),
            len(study.pinned),
            len(study.added),
            datetime.fromtimestamp(signature[0] / 1e9) if signature else datetime.now(),
            compute_content_hash(study),
            study.is_unmodified_example,
        )
        self._summaries[study_id] = signature, summary
        return summary

    def _get_signature(self, study_id: str) -> FileSignature:
        try:
            status = self._get_path(study_id).stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size, status.st_ino

    def _get_path(self, study_id: str) -> Path:
        return self._directory / f"{self.token}.{study_id}.hea"
