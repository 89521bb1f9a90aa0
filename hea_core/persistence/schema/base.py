"""What all stored sections share."""

from typing import Any

from pydantic import BaseModel, ConfigDict

from hea_core.errors import StudyFileError

type JsonObject = dict[str, Any]
type StoredConditions = dict[str, float | str]


class StoredModel(BaseModel):
    """No field has a default, so a missing field is an error, as an unknown one is."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)


def add_fields(section: JsonObject, **fields: Any) -> None:
    """Add to `section`, in place, the fields that its older format lacks."""
    for name, value in fields.items():
        if name in section:
            raise StudyFileError(f"This study file is damaged: unknown field {name!r}.")
        section[name] = value
