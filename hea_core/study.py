"""The Python interface. It shares the `run_*` methods of `StudyState` with pages and commands."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

lazy import pandas as pd
lazy import plotly.graph_objects as go

from hea_core.chemistry.alloys import Basis
from hea_core.datasets.added_measurements import Measurement
from hea_core.datasets.choices import ReadingChoices
from hea_core.datasets.conditions import resolve_conditions
from hea_core.datasets.design_points import DesignPoint
from hea_core.datasets.examples import EXAMPLES
from hea_core.datasets.table_sources import TableSource, read_alloy_table, read_input_file
from hea_core.design.result_warnings import issue_warnings, validate_result
from hea_core.design.search import BATCH_FIELDS, Limit, Objective, Search, SupportLevel
from hea_core.errors import HeaError
from hea_core.models.parameters import Effort
from hea_core.models.recipe import Split
from hea_core.paths import write_output_file
from hea_core.progress import Progress, ignore_progress
from hea_core.study_state import StudyState
lazy from hea_core import study_batches
lazy from hea_core.datasets.lab_results import read_result_table
lazy from hea_core.design import search_choices
lazy from hea_core.design.pareto import ParetoFront
lazy from hea_core.design.prediction_table import build_formula_samples, read_listed_points
lazy from hea_core.design.prediction_validation import validate_file
lazy from hea_core.design.ranking import Ranking
lazy from hea_core.explain.groups import correlated_groups, grouped
lazy from hea_core.explain.values import explain, explain_samples
lazy from hea_core.figures import candidates as candidate_figures
lazy from hea_core.figures import model_diagnostics
lazy from hea_core.figures.explain import beeswarm
lazy from hea_core.models import comparison
lazy from hea_core.report.document import build_report_html
lazy from hea_core.selection.options import Options

type Conditions = Mapping[str, float | str]

# The fields of `Search` that only a ranking uses, or that a batch has its own versions of.
_RANKING_FIELDS = ("top", "spacing")


@dataclass(frozen=True)
class Study(StudyState):
    """A table of measurements, the choices made about it, and what can be computed from them."""

    def __repr__(self) -> str:
        try:
            contents = f"{self.dataset.quantity.label}, {len(self.dataset):,} rows"
        except HeaError:
            contents = "table not readable"
        return f"<Study of {self.source.name}: {contents}, {self.recipe.algorithm} model>"

    @classmethod
    def open(
        cls, data: TableSource, choices: ReadingChoices | None = None, **changes: Any
    ) -> Study:
        """Return a new study of a table.

        Args:
            data: A DataFrame, the path of a table, or the name of an example.
            choices: How to read the table. By default, it is inferred.
            **changes: Fields of `choices` to replace, such as `target`, `basis` or `sheet`.
        """
        source = read_input_file(data)
        if choices is None:
            choices = EXAMPLES[source.example].choices if source.example else ReadingChoices()
        overrides = {name: value for name, value in changes.items() if value is not None}
        return cls(source, replace(choices, **overrides))

    def add_measurements(
        self,
        measurements: TableSource | Sequence[Measurement],
        conditions: Conditions | None = None,
        basis: Basis | None = None,
        *,
        column: str | None = None,
    ) -> Study:
        """Return a new study with `measurements` added, and their alloys removed from `batch`.

        Args:
            measurements: A DataFrame or file of alloys and results, or `Measurement` objects.
            conditions: Values for conditions that the table omits; by default, the most common.
            basis: "at" or "wt", where the table does not state the basis of its amounts.
            column: The header of the results, if it is not that of the target.
        """
        if isinstance(measurements, str | PathLike | pd.DataFrame):
            defaults = resolve_conditions(self.dataset, conditions or {})
            source = read_alloy_table(measurements)
            results = read_result_table(
                source, column, self.dataset, defaults, basis, self.added, self.unreviewed_datasets
            )
            issue_warnings(*results.notes)
            measurements = results.measurements
        return study_batches.add_results(self, measurements)

    def update_table(self, data: TableSource) -> Study:
        """Return this study with its choices transferred to `data`, a newer version of its table.

        A warning names each correction, exclusion or confirmation that no longer applies.
        """
        update = study_batches.prepare_table_update(self, read_input_file(data))
        issue_warnings(*update.notes)
        return study_batches.complete_table_update(self, update.study)

    def start_batch(self, alloys: pd.DataFrame | Sequence[DesignPoint]) -> Study:
        """Return a new study that records its predictions for `alloys`, which are to be made.

        Args:
            alloys: Rows of `suggest_experiments`, or any DataFrame with a `formula` column.
        """
        if isinstance(alloys, pd.DataFrame):
            alloys = read_listed_points(self.dataset, alloys)
        return study_batches.start_batch(self, alloys)

    def compare_batch_results(self) -> pd.DataFrame:
        """Return each recorded prediction beside its measurement, as `validate_predictions`."""
        return study_batches.build_batch_results(self).build_table()

    def validate_predictions(
        self, data: TableSource, conditions: Conditions | None = None, **choices: Any
    ) -> pd.DataFrame:
        """Return predictions beside the measurements in `data`, without training on them.

        Args:
            data: A DataFrame or file. The result's `residual` is predicted minus measured.
            conditions: As in `predict`.
            **choices: As in `open`, such as `basis`, or `target` for the header of the results.
        """
        source, reading_choices = read_alloy_table(data), ReadingChoices(**choices)
        columns, notes = validate_file(
            self.model,
            self.uncleaned_dataset,
            source,
            reading_choices,
            conditions or {},
            self.unreviewed_datasets,
        )
        issue_warnings(self.model.describe_warnings(), *notes)
        return pd.DataFrame(columns)

    def score_model(self, *, split: Split | None = None, holdout: float = 0.0) -> pd.DataFrame:
        """Return the model's cross-validated R², RMSE and MAE, with one row for each split.

        Args:
            split: The groups to hold out: "rows", "alloys", "systems", "regions" or
                "publications". By default, the study's split, or the one that suits the data.
            holdout: The fraction of rows, from 0 to 0.5, to reserve for a final test.
        """
        scorecard = self.run_validation(split=split, holdout=holdout)
        entry = comparison.ComparisonEntry(self.recipe.algorithm, scorecard)
        table = self.build_leaderboard(
            comparison.ModelComparison(scorecard.primary.split, (entry,))
        )
        return table.drop(columns="tied_with_best")

    def compare_models(
        self,
        models: str | Sequence[str] | None = None,
        *,
        effort: Effort = "quick",
        features: str | Sequence[str] | None = None,
        split: Split | None = None,
        holdout: float = 0.0,
        seed: int | None = None,
        progress: Progress = ignore_progress,
    ) -> pd.DataFrame:
        """Return the scores of several algorithms on the same folds, best first in each split.

        Args:
            models: Algorithms, such as "default", "ridge" and "xgboost". By default, all.
            effort: The tuning of parameters: "quick" (none), "grid" or "bayesian".
            features: Feature keys, or the set "all", "film paper", "strength paper" or
                "fractions". By default, the study's features.
            split: As in `score_model`.
            holdout: As in `score_model`.
            seed: The random seed of the folds and algorithms. By default, the study's.
            progress: Called with the completed fraction, a message and any partial result.
        """
        if isinstance(features, str):
            feature_keys = comparison.parse_features(features, self.dataset)
        else:
            feature_keys = self.recipe.features if features is None else tuple(features)
        model_keys = tuple(comparison.MODEL_NAMES) if models is None else _make_tuple(models)
        plan = comparison.Plan(model_keys, effort, feature_keys, holdout)
        result = self.run_comparison(plan, progress, split=split, seed=seed)
        result.require_scored_entry()
        return self.build_leaderboard(result)

    def select_features(
        self,
        methods: str | Sequence[str] | None = None,
        *,
        algorithm: str = "ridge",
        split: Split | None = None,
        nested: bool = False,
        **options: Any,
    ) -> pd.DataFrame:
        """Return the best feature set that each selection method finds, with its RMSE.

        Args:
            methods: Any of "rfe", "forward", "backward", "genetic", "embedded" and "exhaustive".
                By default, all that `algorithm` supports.
            algorithm: The algorithm to select features for.
            split: As in `score_model`.
            nested: Whether to add `nested_rmse`, for which selection is repeated inside each
                fold. `rmse` is optimistic, because the same folds choose and score the set.
            **options: `pool`, `prune_above`, `population`, `generations` or `folds`, as
                `selection.options.Options` describes them.
        """
        settings = Options(methods=None if methods is None else _make_tuple(methods), **options)
        selection = self.run_feature_selection(algorithm, settings, split=split)
        return selection.table(
            self.run_nested_selection(algorithm, settings, split=split) if nested else None
        )

    def explain_predictions(
        self,
        formulas: str | Sequence[str] | None = None,
        conditions: Conditions | None = None,
        basis: Basis | None = None,
    ) -> pd.DataFrame:
        """Return one row for each alloy, with its prediction, its inputs and their SHAP values.

        Args:
            formulas: Up to 100 alloys. By default, the measurements are explained.
            conditions: The conditions of `formulas`, as in `predict`.
            basis: As in `predict`.
        """
        if formulas is not None:
            samples = build_formula_samples(
                self.dataset, _make_tuple(formulas), conditions or {}, basis
            )
            explanation = explain_samples(self.model, samples)
        elif conditions:
            raise HeaError("`conditions` requires `formulas`: each measurement has its own.")
        else:
            explanation = explain(self.model)
        issue_warnings(self.model.describe_warnings())
        return explanation.build_table()

    def predict(
        self,
        formulas: str | Sequence[str] | pd.DataFrame,
        conditions: Conditions | None = None,
        basis: Basis | None = None,
        *,
        limits: Mapping[str, Limit] | None = None,
    ) -> pd.DataFrame:
        """Return one row for each alloy, with its prediction, 90% interval and support.

        Args:
            formulas: One or more formulas, or a DataFrame with a `formula` column and any
                condition columns. An unreadable row of a DataFrame gets its cause as `status`.
            conditions: Such as {"temperature": 1000}, in °C. They apply where a DataFrame has no
                value. A condition that is omitted takes its most often measured value.
            basis: "at" or "wt", for names such as "Nb-10Hf-1Ti" that do not state it.
            limits: Ranges by property, such as {"density": Limit(high=9)}. They add each
                property and `feasibility_probability`, the probability of meeting them all.
        """
        choices = ReadingChoices(basis=basis)
        if isinstance(formulas, pd.DataFrame):
            source = read_alloy_table(formulas)
            columns, notes = self.run_prediction(source, choices, conditions, limits)
            # The reader skips blank rows, and line 2 of `source` is the DataFrame's first row.
            table = pd.DataFrame(columns).set_index("row").reindex(range(2, len(formulas) + 2))
            table.index = formulas.index
        else:
            columns, notes = self.run_prediction(_make_tuple(formulas), choices, conditions, limits)
            table = pd.DataFrame(columns)
        issue_warnings(self.model.describe_warnings(), *notes)
        return table

    def rank(self, **choices: Any) -> pd.DataFrame:
        """Return the best alloys, best first.

        Args:
            **choices: Fields of `design.search.Search` that replace those of the study, such as
                `elements`, `conditions`, `limits`, `step` and `top`; or `goal`, which is
                "maximise", "minimise" or a value of the target.
        """
        return self._find_ranking(choices).table()

    def compute_pareto_front(
        self, objectives: Sequence[str | Objective] | None = None, **choices: Any
    ) -> pd.DataFrame:
        """Return the alloys that cannot improve in one objective without worsening in another.

        Args:
            objectives: Two or three properties, such as "max:prediction@1000", "min:cost" or a
                measured column's header. By default, the study's, or the target and density.
            **choices: As in `rank`, except those that limit the length of a list.
        """
        return self._find_pareto_front(objectives, choices).table()

    def suggest_experiments(
        self,
        batch_size: int | None = None,
        *,
        spacing: float | None = None,
        support: SupportLevel | None = None,
        **choices: Any,
    ) -> pd.DataFrame:
        """Return the unmeasured alloys of greatest expected improvement, with masses to weigh out.

        For a film library they lie on one new wafer, whose `Region` columns replace the masses.

        Args:
            batch_size: The number of alloys; 5 by default.
            spacing: The least distance between two of them, in at%.
            support: The weakest support allowed: "inside", "near" or "outside".
            **choices: As in `rank`, except `top` and `cautious`.
        """
        values = zip(BATCH_FIELDS, (batch_size, spacing, support), strict=True)
        choices |= {name: value for name, value in values if value is not None}
        search = self._apply_choices(choices, *_RANKING_FIELDS, "cautious")
        return validate_result(self.run_batch_search(search)).table()

    def plot_parity(self, *, split: Split | None = None) -> go.Figure:
        """Plot the held-out predictions against the measurements.

        Args:
            split: As in `score_model`.
        """
        return model_diagnostics.plot_parity(self.dataset, self.run_validation(split=split).primary)

    def plot_shap_values(self) -> go.Figure:
        """Plot the measurements' SHAP values as a beeswarm, with correlated features summed."""
        issue_warnings(self.model.describe_warnings())
        return beeswarm(grouped(explain(self.model), correlated_groups(self.model)))

    def plot_ranking(self, **choices: Any) -> go.Figure:
        """Plot the predictions and intervals of the best alloys.

        Args:
            **choices: As in `rank`.
        """
        ranking = self._find_ranking(choices)
        return candidate_figures.plot_ranking(ranking.candidates, ranking.incumbent)

    def plot_pareto_front(
        self, objectives: Sequence[str | Objective] | None = None, **choices: Any
    ) -> go.Figure:
        """Plot the Pareto front, with a third objective as colour.

        Args:
            objectives: As in `compute_pareto_front`.
            **choices: As in `compute_pareto_front`.
        """
        return candidate_figures.plot_pareto_front(self._find_pareto_front(objectives, choices))

    def write_report(self, path: str | PathLike[str], progress: Progress = ignore_progress) -> Path:
        """Write the report as one HTML file that opens offline, and return its path.

        Args:
            path: The file to write, which must end in .html.
            progress: As in `compare_models`.
        """
        path = Path(path)
        if path.suffix.lower() != ".html":
            raise HeaError(
                f"The report's name must end in .html, unlike {path}.", options=("--out",)
            )
        write_output_file(path, build_report_html(self, progress).encode())
        return path

    def _apply_choices(self, choices: Mapping[str, Any], *unused_fields: str) -> Search:
        return search_choices.apply_overrides(
            self.search, self.dataset, choices, (*unused_fields, "objectives")
        )

    def _find_ranking(self, choices: Mapping[str, Any]) -> Ranking:
        return validate_result(self.run_ranking(self._apply_choices(choices, *BATCH_FIELDS)))

    def _find_pareto_front(
        self, objectives: Sequence[str | Objective] | None, choices: Mapping[str, Any]
    ) -> ParetoFront:
        search = self._apply_choices(choices, *BATCH_FIELDS, *_RANKING_FIELDS, "distinct_systems")
        if objectives is not None:
            catalog = replace(self, search=search).build_catalog()
            search = search_choices.apply_objectives(
                search, objectives, catalog, has_goal="goal" in choices
            )
        return validate_result(self.run_pareto_search(search))


def _make_tuple(names: str | Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
