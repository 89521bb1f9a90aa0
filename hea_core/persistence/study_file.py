"""Conversion between a `Study` and a .hea file, always through the stored schema."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, is_dataclass
from dataclasses import fields as get_fields
from pathlib import Path
from typing import Any

import pydantic

from hea_core import paths
from hea_core.errors import StudyFileError
from hea_core.persistence import drift
from hea_core.persistence.archive import MAX_FILE_BYTES, pack_archive, unpack_archive
from hea_core.persistence.format_1_answers import answer_as_format_1
from hea_core.persistence.schema.study import CURRENT_FORMAT, StoredRecord, migrate_record
from hea_core.study import Study
from hea_core.versions import get_library_versions

_STUDY_ADAPTER = pydantic.TypeAdapter(Study)


@dataclass(frozen=True)
class StudyFile:
    """A stored study, with the versions and reference predictions from when it was saved."""

    study: Study
    versions: dict[str, str]
    predictions: tuple[float, ...]  # Empty if no model had been trained.
    migration_notices: tuple[str, ...] = ()

    def describe_drift(self) -> str | None:
        """Return a message if the predictions moved. This trains the model to compare them."""
        message = drift.describe_drift(self.study, self.predictions, self.versions)
        return " ".join(filter(None, (message, *self.migration_notices))) or None


def serialize_study(study: Study, *, with_predictions: bool = True) -> bytes:
    predictions = drift.compute_reference_predictions(study).tolist() if with_predictions else []
    fields = _convert_to_plain_values(study)
    del fields["source"]["content"]
    record = {
        "format": CURRENT_FORMAT,
        "versions": get_library_versions(),
        "predictions": predictions,
        "study": fields,
    }
    # A live field that the schema does not declare fails here, instead of changing the format.
    stored = StoredRecord.model_validate(record)
    return pack_archive(stored.model_dump(mode="json"), study.source.content)


def deserialize_study(content: bytes) -> StudyFile:
    record, upload = unpack_archive(content)
    try:
        is_format_1 = record["format"] == 1
        migrate_record(record)
        stored = StoredRecord.model_validate(record)
        fields = stored.study.model_dump()
        fields["source"]["content"] = upload
        study = _STUDY_ADAPTER.validate_python(fields, extra="forbid")
    except pydantic.ValidationError as error:
        detail = error.errors()[0]
        location = ".".join(str(part) for part in detail["loc"])
        cause = "unknown field" if detail["type"] == "extra_forbidden" else detail["msg"]
        cause = cause.removeprefix("Value error, ")
        raise StudyFileError(f"This study file is damaged at {location}: {cause}") from None
    except AttributeError, KeyError, TypeError, OverflowError:
        raise StudyFileError("This study file is damaged: its record is incomplete.") from None
    study, notices = answer_as_format_1(study) if is_format_1 else (study, ())
    return StudyFile(study, stored.versions, tuple(stored.predictions), notices)


def read_study_file(path: str | Path) -> StudyFile:
    try:
        with Path(path).open("rb") as file:
            return deserialize_study(file.read(MAX_FILE_BYTES + 1))
    except OSError as error:
        raise StudyFileError(f"Cannot read {path}: {error.strerror}.") from None


def save_study(study: Study, path: str | Path) -> None:
    """Write `study` to `path`, replacing any file there in one atomic step."""
    content = serialize_study(study)
    try:
        paths.write_atomically(Path(path), content)
    except OSError as error:
        raise StudyFileError(f"Cannot write {path}: {error.strerror}.") from None


def load_study(path: str | Path) -> Study:
    """Open the study at `path`, with a warning if its predictions moved since it was saved."""
    study_file = read_study_file(path)
    if message := study_file.describe_drift():
        warnings.warn(message, stacklevel=2)
    return study_file.study


def _convert_to_plain_values(value: Any) -> Any:
    """Return `value` as nested dictionaries and lists. pydantic cannot dump a `frozendict`."""
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in get_fields(value)}
    if isinstance(value, Mapping):
        return {key: _convert_to_plain_values(item) for key, item in value.items()}
    return list(map(_convert_to_plain_values, value)) if isinstance(value, tuple | list) else value
