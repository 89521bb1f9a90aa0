"""The stored alloys of lists and batches."""

from hea_core.persistence.schema.base import StoredConditions, StoredModel
from hea_core.persistence.schema.search import StoredLevel


class StoredDesignPoint(StoredModel):
    composition: dict[str, float]
    conditions: StoredConditions


class StoredPriorResult(StoredModel):
    composition: dict[str, float]
    value: float


class StoredPrediction(StoredModel):
    point: StoredDesignPoint
    value: float
    lower: float
    upper: float
    support: StoredLevel
    prior_results: list[StoredPriorResult]


class StoredBatchRecord(StoredModel):
    target: str
    predictions: list[StoredPrediction]
    is_planned: bool
