"""`hea-designer select`: the table of the Features page."""

from typing import Annotated

import typer

from hea_core.cli.common import DataArgument, SplitOption, print_message, print_table, show_progress
from hea_core.cli.reading_options import ReadingOptions, add_reading_options, open_study
lazy from hea_core.models.catalog import ALGORITHMS
lazy from hea_core.models.scale import get_error_quantity
lazy from hea_core.models.splits import SPLIT_NAMES
lazy from hea_core.quantities import Quantity
lazy from hea_core.selection.options import Options
lazy from hea_core.selection.results import SUGGESTED, SelectionResult


@add_reading_options
def select_features(
    data: DataArgument,
    method: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="A selection method: rfe, forward, backward, genetic, embedded or "
            "exhaustive (ridge only). Repeatable; all by default.",
        ),
    ] = None,
    model: Annotated[
        str, typer.Option(metavar="NAME", help="The algorithm to select features for.")
    ] = "ridge",
    pool: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="The candidate features: film-paper, strength-paper, fractions or all.",
        ),
    ] = "film-paper",
    prune: Annotated[
        float | None,
        typer.Option(
            metavar="R",
            help="Before selection, remove one of each pair of features whose |r| exceeds R.",
        ),
    ] = None,
    split: SplitOption = None,
    population: Annotated[
        int, typer.Option(help="The population size of the genetic search.")
    ] = 30,
    generations: Annotated[
        int, typer.Option(help="The number of generations of the genetic search.")
    ] = 20,
    nested: Annotated[
        bool,
        typer.Option("--nested", help="Add the error with selection repeated inside each fold."),
    ] = False,
    *,
    reading_options: ReadingOptions,
) -> None:
    """Select features by several methods, and list each method's best set."""
    methods = None if not method or "all" in method else tuple(method)
    options = Options(pool.replace("-", " "), methods, prune, population, generations)
    study = open_study(data, reading_options)
    nested_rmse = None
    with show_progress() as progress:
        selection = study.run_feature_selection(model, options, progress, split=split)
        if nested:
            nested_rmse = study.run_nested_selection(model, options, progress, split=split)
    print_table(selection.table(nested_rmse))
    quantity = get_error_quantity(study.dataset)
    _print_summary(selection, quantity)
    if nested_rmse:
        rmse = quantity.format_value(nested_rmse[SUGGESTED])
        print_message(f"With selection repeated inside each fold, its RMSE is {rmse}.")
    else:
        print_message(
            "These errors are optimistic, because the same folds selected the sets. "
            "Use --nested for errors on rows that selection has not seen."
        )
    if study.cleaning_result.has_removed_outliers:
        print_message("Outliers were removed, so every error is on fewer, easier rows.")


def _print_summary(selection: SelectionResult, quantity: Quantity) -> None:
    algorithm = ALGORITHMS[selection.recipe.algorithm].name
    print_message(
        f"{algorithm}, holding out {SPLIT_NAMES[selection.split]} in {selection.fold_count} folds."
    )
    for label, keys in (
        ("Kept in every set", selection.condition_keys),
        ("Left out as constant", selection.constant_features),
        ("Pruned", [entry.feature for entry in selection.pruned_features]),
    ):
        if keys:
            print_message(f"{label}: {', '.join(keys)}.")
    for result in selection.results:
        if result.warning:
            print_message(f"{result.method}: {result.warning}")
    if not selection.is_better_than_baseline:
        error = quantity.format_value(selection.baseline.rmse)
        print_message(f"No set clearly beats using none of the candidates (RMSE {error}).")
    suggested_subset = selection.suggested
    rmse = quantity.format_value(suggested_subset.rmse)
    print_message(
        "Smallest set within one standard error of the best: "
        f"{', '.join(suggested_subset.features)} (RMSE {rmse})."
    )
