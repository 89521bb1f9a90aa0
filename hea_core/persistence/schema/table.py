"""The stored source, reading choices, added measurements and cleaning steps."""

from typing import Annotated, Literal

from pydantic import Field

from hea_core.persistence.schema.base import JsonObject, StoredConditions, StoredModel, add_fields


class StoredSource(StoredModel):
    name: str
    example: Literal["films", "strength", "hardness"] | None


class StoredCorrection(StoredModel):
    line: int
    column: str
    text: str


class StoredExclusion(StoredModel):
    line: int
    reason: str


class StoredConfirmation(StoredModel):
    line: int
    target: str


class StoredChoices(StoredModel):
    sheet: str | None
    basis: Literal["at", "wt"] | None
    target: str | None
    roles: dict[
        str,
        Literal["composition", "condition", "source", "specimen", "standard_deviation", "ignored"],
    ]
    units: dict[str, str]
    decimal: Literal[".", ","] | None
    amounts: Literal["percent", "fraction", "ratio"] | None
    base_element: str | None
    corrections: list[StoredCorrection]
    check_values: bool
    check_totals: bool
    encoding: str | None
    test_temperature: str | None
    blanks: dict[str, Literal["above", "empty"]]
    routes: dict[str, str]
    suspended_features: list[str] | None
    other_sheets: dict[str, StoredSheetState]
    composition_kind: Literal["nominal", "measured"] | None
    exclusions: list[StoredExclusion]
    confirmations: list[StoredConfirmation]


class StoredMeasurement(StoredModel):
    composition: dict[str, float]
    target: str
    value: float
    conditions: StoredConditions
    censoring: Literal[-1, 0, 1]
    specimen: str
    reading_count: int | None
    reading_std: float | None
    nominal_composition: dict[str, float] | None
    is_confirmed: bool


class StoredSwitch(StoredModel):
    kind: Literal["room_temperature", "drop_incomplete", "merge_copies"]
    enabled: bool


class StoredKeepCategories(StoredModel):
    kind: Literal["keep_categories"]
    enabled: bool
    column: str
    keep: list[str]


class StoredDropColumns(StoredModel):
    kind: Literal["drop_columns"]
    enabled: bool
    most_missing: float
    most_categories: int


class StoredEngineeringStress(StoredModel):
    kind: Literal["engineering_stress"]
    enabled: bool
    column: str
    true_marks: list[str]
    test: Literal["compression", "tension"]
    strain_column: str


class StoredSigmaOutliers(StoredModel):
    kind: Literal["sigma_outliers"]
    enabled: bool
    sigmas: float


class StoredDbscanOutliers(StoredModel):
    kind: Literal["dbscan_outliers"]
    enabled: bool
    radius: float | None
    min_points: int
    scaling: Literal["standard", "minmax"]


type StoredStep = Annotated[
    StoredSwitch
    | StoredKeepCategories
    | StoredDropColumns
    | StoredEngineeringStress
    | StoredSigmaOutliers
    | StoredDbscanOutliers,
    Field(discriminator="kind"),
]


class StoredSheetState(StoredModel):
    choices: StoredChoices
    cleaning: list[StoredStep]
    added: list[StoredMeasurement]
    features: list[str] | None


def migrate_table_from_format_1(study: JsonObject) -> None:
    """Upgrade the `choices`, `added` and `cleaning` of `study` in place."""
    add_fields(
        study["choices"],
        encoding=None,
        test_temperature=None,
        blanks={},
        routes={},
        suspended_features=None,
        other_sheets={},
        composition_kind=None,
        exclusions=[],
        confirmations=[],
    )
    for measurement in study["added"]:
        add_fields(
            measurement,
            censoring=0,
            specimen="",
            reading_count=None,
            reading_std=None,
            nominal_composition=None,
            is_confirmed=False,
        )
