"""A list of alloys, with what a laboratory needs to choose among them and weigh them out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
lazy import pandas as pd

from hea_core.arrays import FloatArray
from hea_core.chemistry.alloys import Alloys
from hea_core.chemistry.basis import compute_weight_fractions
from hea_core.datasets.conditions import adapt_conditions, format_conditions, match_conditions
from hea_core.datasets.dataset import Dataset, Samples
from hea_core.datasets.design_points import DesignPoint
from hea_core.datasets.loss_allowance import describe_allowance, get_applied_losses
from hea_core.design.reliability import compose_warning
from hea_core.design.resolution import DesignProblem, ModelMapping, resolve_problem
from hea_core.design.search import Search
from hea_core.models.model import Model
from hea_core.models.prediction import Prediction, Support
from hea_core.properties.protocol import (
    PropertyValues,
    Visibility,
    evaluate_property,
    label_prediction_columns,
)
from hea_core.specifications import goals
from hea_core.specifications.specification import FEASIBILITY_HEADER
from hea_core.tables.presence_flags import mask_absent_values

IMPROVEMENT_HEADER = "Chance to beat best measured (%)"
ALLOWANCE_HEADER, CHARGE_HEADER = "loss allowance", "formula to weigh"
# With fewer rows, the 90% quantile of the held-out errors rests on the largest one or two.
MIN_CALIBRATION_ROWS = 20
MASS_DECIMALS = 4  # The resolution of an analytical balance, in grams.

type ConditionItems = tuple[tuple[str, float | str], ...]


@dataclass(frozen=True, eq=False)
class Candidates:
    dataset: Dataset
    search: Search
    samples: Samples
    prediction: Prediction
    properties: tuple[PropertyValues, ...]  # Those of every list, and those that are limited.
    # Of exceeding the best measured under the same conditions; NaN if none was. It is calibrated
    # only inside the data: beyond it, a search selects the model's most optimistic errors.
    improvement_probability: FloatArray
    feasibility_probability: FloatArray | None  # None if there is no requirement.
    warning: str | None  # To be shown before the list.
    extra_columns: Mapping[str, np.ndarray] = frozendict()  # By header.
    # How a search chose the alloys. Empty for a list that the user chose.
    goal: str = ""
    constraints: str = ""
    ignored_choices: tuple[str, ...] = ()
    has_masses: bool = True  # False for films, which are not weighed out.

    def __len__(self) -> int:
        return len(self.samples)

    @classmethod
    def evaluate_samples(cls, problem: DesignProblem, samples: Samples) -> Candidates:
        specification, prediction = problem.specification, problem.model.predict(samples)
        properties = (
            *problem.catalog.list_visible(Visibility.ALL_LISTS),
            *specification.list_limited_properties(),
        )
        by_key = {item.quantity.key: item for item in properties}
        return cls(
            problem.model.dataset,
            problem.search,
            samples,
            prediction,
            tuple(evaluate_property(item, samples) for item in by_key.values()),
            _compute_improvement_probabilities(problem, samples, prediction),
            specification.compute_feasibility_probabilities(samples)
            if specification.requirements
            else None,
            compose_warning(problem),
        )

    @property
    def support_names(self) -> np.ndarray:
        """The weakest support among each alloy's predictions."""
        return get_weakest_support_names(self.prediction, self.properties)

    @property
    def unsupported_count(self) -> int:
        return int(np.count_nonzero(self.support_names == "outside"))

    def describe_search(self) -> str:
        """Return a text such as 'Maximise Yield strength (MPa), in Mo-Nb-Ta-W (CAST, 1000 °C)'."""
        conditions = format_conditions(self.dataset, self.search.conditions)
        text = f"{self.goal}, in {'-'.join(self.search.elements)}"
        return f"{text} ({conditions})" if conditions else text

    def get_point(self, row: int) -> DesignPoint:
        alloys = self.samples.alloys
        composition = dict(zip(alloys.elements, alloys.fractions[row].tolist(), strict=True))
        return DesignPoint(composition, dict(_get_row_conditions(self.samples, row)))

    def get_condition_columns(self) -> dict[str, np.ndarray]:
        """Return each condition of the alloys, by its label."""
        quantities = self.dataset.condition_quantities
        columns = mask_absent_values(self.samples.conditions)
        return {quantities[key].label: column for key, column in columns.items()}

    def compute_charges(self) -> Alloys | None:
        """Return the compositions to weigh if they allow for melting losses, otherwise None."""
        losses = get_applied_losses(self.dataset, self.search.allow_for_losses)
        return None if losses is None else losses.compute_charges(self.samples.alloys)

    def describe_allowance(self) -> str:
        """Return whether the masses allow for losses, or "" for a table without analyses."""
        if self.dataset.measured_fractions is None or not self.has_masses:
            return ""
        return describe_allowance(self.dataset, self.search.allow_for_losses)

    def compute_masses(self, ingot_grams: float) -> dict[str, FloatArray]:
        """Return the grams of each element to weigh out, by header. They sum to `ingot_grams`."""
        charges = self.compute_charges()
        alloys = self.samples.alloys if charges is None else charges
        grams = (ingot_grams * compute_weight_fractions(alloys)).round(MASS_DECIMALS)
        return _label_element_columns(alloys, grams, " (g)")

    def build_table(
        self, ingot_grams: float | None = None, *, plain_headers: bool = False
    ) -> pd.DataFrame:
        """Return the table for export. `plain_headers` omits units from `Mo` and `prediction`."""
        alloys, target = self.samples.alloys, self.dataset.quantity
        ingot_grams = ingot_grams or self.search.ingot_grams
        atomic_percent = (100 * alloys.fractions).round(6)
        weight_percent = (100 * compute_weight_fractions(alloys)).round(4)
        columns: dict[str, object] = {
            "rank": np.arange(1, len(self) + 1),
            **_label_element_columns(alloys, atomic_percent, "" if plain_headers else " (at%)"),
            "formula": alloys.formulas(),
            **(
                self.prediction.to_columns()
                if plain_headers
                else label_prediction_columns(self.prediction, target.unit)
            ),
            "target": target.label,
            **self.extra_columns,
            IMPROVEMENT_HEADER: (100 * self.improvement_probability).round(2),
        }
        if self.feasibility_probability is not None:
            columns[FEASIBILITY_HEADER] = self.feasibility_probability.round(4)
        for values in self.properties:
            columns |= values.to_columns()
        columns |= _label_element_columns(alloys, weight_percent, " (wt%)")
        if self.has_masses:
            columns |= {"ingot (g)": ingot_grams, **self.compute_masses(ingot_grams)}
            if (charges := self.compute_charges()) is not None:
                columns[CHARGE_HEADER] = charges.formulas()
        notes = {
            ALLOWANCE_HEADER: self.describe_allowance(),
            "goal": self.goal,
            "constraints": self.constraints,
            "warning": " ".join(filter(None, (self.warning, *self.ignored_choices))),
        }
        for label, column in self.get_condition_columns().items():
            columns[f"{label} (condition)" if label in (*columns, *notes) else label] = column
        return pd.DataFrame(columns | {name: text for name, text in notes.items() if text})


def evaluate_points(
    model: Model, search: Search, points: Sequence[DesignPoint], models: ModelMapping = frozendict()
) -> Candidates:
    """Return `points` as a list, each under those of its own conditions that `model` has."""
    samples = build_point_samples(model.dataset, points)
    problem = resolve_problem(model, search, models, samples.alloys.elements)
    return Candidates.evaluate_samples(problem, samples)


def build_point_samples(dataset: Dataset, points: Sequence[DesignPoint]) -> Samples:
    """Return `points`, each under those of its own conditions that `dataset` has."""
    # Absent elements count toward the order of columns, so that formulas keep their order.
    alloys = Alloys.from_amounts(point.composition for point in points)
    elements = tuple(np.array(alloys.elements)[alloys.fractions.any(axis=0)].tolist())
    rows = [adapt_conditions(dataset, point.conditions) for point in points]
    conditions = {
        key: np.array([row[key] for row in rows], object if isinstance(default, str) else float)
        for key, default in dataset.get_default_conditions().items()
    }
    return Samples(alloys.reindex_elements(elements), conditions)


def get_weakest_support_names(
    prediction: Prediction, properties: Sequence[PropertyValues]
) -> np.ndarray:
    """Return the name of each alloy's weakest support, among `prediction` and `properties`."""
    levels = [item.prediction.support for item in properties if item.prediction is not None]
    names = np.array([level.name.lower() for level in Support], dtype=object)
    return np.asarray(names[np.max([prediction.support, *levels], axis=0)])


def _label_element_columns(
    alloys: Alloys, amounts: FloatArray, suffix: str
) -> dict[str, FloatArray]:
    return dict(zip((element + suffix for element in alloys.elements), amounts.T, strict=True))


def _compute_improvement_probabilities(
    problem: DesignProblem, samples: Samples, prediction: Prediction
) -> FloatArray:
    model, dataset, goal = problem.model, problem.model.dataset, problem.goal
    probabilities = np.full(len(samples), np.nan)
    if not model.skill.is_better_than_mean or len(dataset) < MIN_CALIBRATION_ROWS:
        return probabilities
    groups: dict[ConditionItems, list[int]] = {}
    for row in np.flatnonzero(prediction.support == Support.INSIDE).tolist():
        groups.setdefault(_get_row_conditions(samples, row), []).append(row)
    for conditions, rows in groups.items():
        incumbent = goals.find_incumbent(dataset, match_conditions(dataset, dict(conditions)), goal)
        if incumbent and not incumbent.is_censored:
            probabilities[rows] = goals.compute_improvement_probability(
                model, samples.take(np.array(rows)), goal, incumbent.value
            )
    return probabilities


def _get_row_conditions(samples: Samples, row: int) -> ConditionItems:
    return tuple((key, column.item(row)) for key, column in samples.conditions.items())
