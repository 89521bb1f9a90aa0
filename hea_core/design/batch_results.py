"""Recorded predictions beside the measurements that followed them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hea_core.datasets.batches import BatchRecord, ResultMatch
from hea_core.datasets.conditions import adapt_conditions, format_conditions, match_conditions
from hea_core.datasets.dataset import Dataset
from hea_core.design.prediction_checks import compare_measurements, compute_rmse
from hea_core.specifications.goals import Goal, find_incumbent

UNPLANNED_LABEL = "Other"


@dataclass(frozen=True, eq=False)
class BatchResults:
    history: tuple[BatchRecord, ...]
    dataset: Dataset
    matches: tuple[ResultMatch, ...]
    goal: Goal

    def build_table(self) -> pd.DataFrame:
        """Return one row for each measured specimen that has a recorded prediction."""
        dataset, labels = self.dataset, self._label_records()
        predictions = [match.prediction for match in self.matches]
        rows = np.array([match.row for match in self.matches], dtype=np.intp)
        results = dataset.take(rows)
        columns: dict[str, Any] = {
            "batch": [labels[match.record_index] for match in self.matches],
            "formula": [item.point.formula for item in predictions],
            "prediction": np.array([item.value for item in predictions]),
            "lower": np.array([item.lower for item in predictions]),
            "upper": np.array([item.upper for item in predictions]),
            "support": [item.support for item in predictions],
        }
        columns |= compare_measurements(columns, results.target, results.censoring)
        columns["target"] = dataset.quantity.label
        columns["measured_formula"] = results.alloys.formulas()
        if results.specimen_names is not None:
            columns["specimen"] = results.specimen_names
        if dataset.condition_quantities:
            columns["conditions"] = [
                format_conditions(dataset, adapt_conditions(dataset, item.point.conditions))
                for item in predictions
            ]
        return pd.DataFrame(columns)

    def build_summary(self) -> pd.DataFrame:
        """Return one row for each batch with results: its best value, RMSE and interval coverage.

        The best values are those under the conditions of the batch's first alloy.
        """
        dataset, table = self.dataset, self.build_table()
        record_indices = np.full(len(dataset), -1)
        for match in self.matches:
            record_indices[match.row] = match.record_index
        planned_indices = {
            label: index for index, label in self._label_records().items() if label.isdigit()
        }
        records = []
        for label, group in table.groupby("batch", sort=False):
            record: dict[str, Any] = {"batch": label, "result_count": len(group)}
            record |= {"best_before": np.nan, "best": np.nan}
            if (index := planned_indices.get(str(label))) is not None:
                point = self.history[index].predictions[0].point
                conditions = adapt_conditions(dataset, point.conditions)
                is_comparable = match_conditions(dataset, conditions)
                for name, mask in (
                    ("best_before", record_indices < index),
                    ("best", record_indices == index),
                ):
                    if incumbent := find_incumbent(dataset, mask & is_comparable, self.goal):
                        record[name] = incumbent.value
                if conditions:
                    record["conditions"] = format_conditions(dataset, conditions)
            record["rmse"] = compute_rmse(group["residual"].to_numpy())
            record["tested_count"] = int(group["within_interval"].count())
            record["within_interval_count"] = int(group["within_interval"].eq(True).sum())
            records.append(record)
        return pd.DataFrame(sorted(records, key=lambda item: item["batch"] == UNPLANNED_LABEL))

    def _label_records(self) -> dict[int, str]:
        """Number the batches that have results, so that a dropped one leaves no gap."""
        indices = sorted({match.record_index for match in self.matches})
        planned_indices = [index for index in indices if self.history[index].is_planned]
        return dict.fromkeys(indices, UNPLANNED_LABEL) | {
            index: str(number) for number, index in enumerate(planned_indices, 1)
        }
