"""The studies that the live endpoint serves, and the background training of their models."""

import logging
import threading
from collections import ChainMap
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, cast

import cachetools

from hea_core.cache import compute_content_hash
from hea_core.design.readout import select_default_columns
from hea_core.errors import HeaError
from hea_core.models.model import Model
from hea_core.properties.catalog import PropertyCatalog
from hea_core.study_state import StudyState

MAX_MODELS_PER_STUDY = 12

_live_studies: cachetools.LRUCache[str, LiveStudy] = cachetools.LRUCache(16)
_cache_lock = threading.Lock()
# One training thread for the whole server, so that live requests always have a core.
_training_lock = threading.Lock()


class LiveStudy:
    """A study with the models that are ready, so that no request waits for training."""

    def __init__(self, study: StudyState) -> None:
        self.study = study
        target, *other_headers = study.models
        self.target_header, self.other_headers = target, other_headers
        self.default_headers = select_default_columns(
            other_headers, study.other_targets, len(study.reading.problems)
        )
        self.models: dict[str, Model] = {target: study.model}  # By header.
        self.errors: dict[str, str] = {}  # Why a column cannot be trained, by header.
        self.get_catalog = lru_cache(4)(self._build_catalog)

    def is_pending(self, header: str) -> bool:
        return header not in self.models and header not in self.errors

    def start_training(self, headers: Sequence[str]) -> None:
        """Train the pending `headers` on a thread, unless one is running: the browser polls."""
        if any(map(self.is_pending, headers)) and _training_lock.acquire(blocking=False):
            threading.Thread(target=self._train_models, args=(headers,), daemon=True).start()

    def _build_catalog(self, elements: tuple[str, ...]) -> PropertyCatalog:
        # A lookup in `study.models` hashes and cleans the column again, which is too slow here.
        models = ChainMap(self.models, cast(Any, self.study.models))
        return replace(self.study.build_catalog(elements), models=models)

    def _train_models(self, headers: Sequence[str]) -> None:
        try:
            for header in filter(self.is_pending, headers):
                self._train_model(header)
            unused_headers = [key for key in list(self.models)[1:] if key not in headers]
            for header in unused_headers[: max(len(self.models) - MAX_MODELS_PER_STUDY, 0)]:
                del self.models[header]
        finally:
            _training_lock.release()

    def _train_model(self, header: str) -> None:
        try:
            self.models[header] = self.study.models[header]
        except HeaError as error:
            self.errors[header] = str(error)
        except Exception:
            logging.getLogger(__name__).exception("Training a model in the background failed")
            self.errors[header] = "This failed unexpectedly. The server's log has the details."


def register_study(study: StudyState) -> str:
    """Serve `study`, and return its key: a content hash, which only the data's owner can know."""
    key = compute_content_hash(study.hash_model_inputs(), study.search.prices)
    live_study = find_live_study(key) or LiveStudy(study)
    with _cache_lock:
        _live_studies.setdefault(key, live_study)
    return key


def find_live_study(key: str) -> LiveStudy | None:
    with _cache_lock:
        return _live_studies.get(key)
