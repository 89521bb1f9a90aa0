"""The whole stored record, and its migration from earlier formats."""

from hea_core.errors import StudyFileError
from hea_core.persistence.schema.base import JsonObject, StoredModel, add_fields
from hea_core.persistence.schema.batches import StoredBatchRecord, StoredDesignPoint
from hea_core.persistence.schema.search import (
    StoredRecipe,
    StoredSearch,
    migrate_recipe_from_format_1,
    migrate_search_from_format_1,
)
from hea_core.persistence.schema.table import (
    StoredChoices,
    StoredMeasurement,
    StoredSource,
    StoredStep,
    migrate_table_from_format_1,
)

CURRENT_FORMAT = 2


class StoredAdoption(StoredModel):
    before: StoredRecipe
    after: StoredRecipe
    selected_for: str


class StoredTargetSettings(StoredModel):
    recipe: StoredRecipe
    cleaning: list[StoredStep]


class StoredStudy(StoredModel):
    source: StoredSource
    choices: StoredChoices
    added: list[StoredMeasurement]
    cleaning: list[StoredStep]
    recipe: StoredRecipe
    search: StoredSearch
    shortlist: list[StoredDesignPoint]
    pinned: list[StoredDesignPoint]
    batch: list[StoredDesignPoint]
    other_targets: dict[str, StoredTargetSettings]
    adoptions: dict[str, StoredAdoption]
    batch_history: list[StoredBatchRecord]


class StoredRecord(StoredModel):
    format: int
    versions: dict[str, str]
    predictions: list[float]
    study: StoredStudy


def migrate_record(record: JsonObject) -> None:
    """Upgrade `record`, in place, to `CURRENT_FORMAT`."""
    if record["format"] > CURRENT_FORMAT:
        raise StudyFileError(
            f"This study has format {record['format']}, from a newer HEA Designer; "
            f"this one reads up to format {CURRENT_FORMAT}. Upgrade to open it."
        )
    if record["format"] == 1:
        _migrate_study_from_format_1(record["study"])
    elif record["format"] != CURRENT_FORMAT:
        raise StudyFileError(f"This study file is damaged: unknown format {record['format']}.")
    record["format"] = CURRENT_FORMAT


def _migrate_study_from_format_1(study: JsonObject) -> None:
    migrate_table_from_format_1(study)
    migrate_recipe_from_format_1(study["recipe"])
    migrate_search_from_format_1(study["search"])
    add_fields(study, batch=[], other_targets={}, adoptions={}, batch_history=[])
