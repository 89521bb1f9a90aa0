"""The session of each browser tab. A tab keeps its own study when other tabs open another."""

import contextlib
import secrets
import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import cachetools

from hea_core.cache import compute_content_hash
from hea_core.datasets import examples
from hea_core.errors import HeaError
from hea_core.persistence.study_file import StudyFile
from hea_core.study import Study
from hea_core.ui.study_store import StudyStore, StudySummary, create_study_id

MAX_CACHED_BROWSERS = 64

type StudyChange = Callable[[Study], Study]


@dataclass(frozen=True)
class UndoableRemoval:
    description: str
    restore: Callable[[], object]


@dataclass
class StudyActivity:
    """In-memory state shared by the tabs on one study. It survives a reload, but not a restart."""

    settings: dict[str, Any] = field(default_factory=dict)  # From the most recently active tab.
    notices: list[str] = field(default_factory=list)
    removals: list[UndoableRemoval] = field(default_factory=list)  # In chronological order.
    was_opened: bool = False
    unchecked_file: StudyFile | None = None  # The file as opened, until its drift check has run.


@dataclass
class BrowserState:
    store: StudyStore
    activities: dict[str, StudyActivity] = field(default_factory=lambda: defaultdict(StudyActivity))


class TabSession:
    """The state of one browser tab."""

    study_id: str
    _study: Study  # The last loaded version, which is used while the study has no file.
    settings: dict[str, Any]  # Interface settings, which are not saved in the study.
    # The next two persist until dismissed, because any job that finishes reruns the page.
    notices: list[str]  # Messages about the URL that this tab opened.
    change_error: str | None  # Why the latest requested change was rejected.

    def __init__(self, browser: BrowserState) -> None:
        self.store, self._activities = browser.store, browser.activities
        self.tab_id = secrets.token_hex(8)
        with self.store.lock:
            study_id = self.store.get_active_id()
            self._attach_study(study_id, self.store.load(study_id) or open_default_study())

    @property
    def study(self) -> Study:
        """The latest version of this tab's study, with changes from other tabs and servers."""
        with self.store.lock:
            if stored_study := self.store.load(self.study_id):
                if stored_study.source == self._study.source:
                    self._study = stored_study
                else:
                    # Two servers assigned `DEFAULT_STUDY_ID` to different default examples.
                    self.study_id = create_study_id()
            return self._study

    @property
    def activity(self) -> StudyActivity:
        return self._activities[self.study_id]

    def change_study(self, change: StudyChange) -> Study:
        """Apply `change` to the latest version of this tab's study, then save and return it."""
        with self.store.open_transaction():
            old_study = self.study
            new_study = change(old_study)
            if new_study.source != old_study.source:
                raise ValueError("A change must keep `source`; use `start_study` for other data.")
            if new_study != old_study:
                self._study, self.change_error = new_study, None
                self.store.save(self.study_id, new_study)
                self.store.set_active_id(self.study_id)
            return self._study

    def start_study(self, study: Study) -> None:
        """Switch to `study`. A stored study that equals it is used instead of a copy."""
        with self.store.open_transaction():
            content_hash = compute_content_hash(study)
            matches = (s for s in self.store.list_studies() if s.content_hash == content_hash)
            study_id = next((summary.study_id for summary in matches), create_study_id())
            self._activities[study_id] = StudyActivity(was_opened=True)
            self.store.save(study_id, study)
            self._switch_study(study_id, study)

    def reopen_study(self, study_id: str) -> None:
        with self.store.open_transaction():
            if study := self.store.load(study_id):
                self._switch_study(study_id, study)

    def list_earlier_studies(self) -> list[StudySummary]:
        return [
            summary
            for summary in self.store.list_studies()
            if summary.study_id != self.study_id and not summary.is_unmodified_example
        ]

    def delete_study(self, study_id: str) -> None:
        def restore_study() -> None:
            with self.store.open_transaction():
                if study and self.store.load(study_id) is None:
                    self.store.save(study_id, study)

        with self.store.open_transaction():
            study = self.store.load(study_id)
            if study and self.store.delete(study_id):
                removal = UndoableRemoval(f"Deleted the study {study.title}.", restore_study)
                self.activity.removals.append(removal)

    def mark_active(self) -> None:
        """Make a reload, or a new tab, start with this tab's study and settings."""
        self.activity.settings = self.settings
        if self.store.get_active_id() != self.study_id:
            with self.store.open_transaction():
                if self.store.load(self.study_id) is None:
                    self.store.save(self.study_id, self._study)
                self.store.set_active_id(self.study_id)

    def check_predictions(self) -> None:
        """Report drift once for a reopened study, and add reference predictions to its file.

        Call it after the page is rendered: comparing saved predictions may train the model.
        """
        activity = self.activity
        stored_file, activity.unchecked_file = activity.unchecked_file, None
        if drift := stored_file and stored_file.describe_drift():
            activity.notices.append(drift)
        is_missing_predictions = self.store.is_missing_predictions(self.study_id)
        if drift or (is_missing_predictions and self.study.has_trained_model):
            with self.store.open_transaction():
                if study := self.store.load(self.study_id):
                    self.store.save(self.study_id, study)
                    self.store.set_active_id(self.study_id)

    def list_warnings(self) -> list[str]:
        messages = (*self.store.notices, *self.activity.notices, *self.notices, self.change_error)
        return [message for message in dict.fromkeys(messages) if message]

    def dismiss_warnings(self) -> None:
        for notices in (self.store.notices, self.activity.notices, self.notices):
            notices.clear()
        self.change_error = None

    def _switch_study(self, study_id: str, study: Study) -> None:
        if self.study.is_unmodified_example and study_id != self.study_id:
            self.store.delete(self.study_id)
        self._attach_study(study_id, study)
        self.store.set_active_id(study_id)

    def _attach_study(self, study_id: str, study: Study) -> None:
        self.study_id, self._study = study_id, study
        self.settings, self.notices, self.change_error = dict(self.activity.settings), [], None
        if not self.activity.was_opened:
            self.activity.was_opened = True
            self.activity.unchecked_file = self.store.read_file(study_id)


@cachetools.cached(cachetools.LRUCache(MAX_CACHED_BROWSERS), condition=threading.Condition())
def get_browser(token: str) -> BrowserState:
    return BrowserState(StudyStore(token))


def open_default_study() -> Study:
    with contextlib.suppress(HeaError):
        if examples.is_available("films"):
            return Study.open("films")
    return Study.open("strength")
