"""`hea-designer compare`: the leaderboard of the Models page."""

from typing import Annotated

import typer

from hea_core.cli import common
from hea_core.cli.reading_options import ReadingOptions, add_reading_options, open_study
from hea_core.datasets.specimens import describe_size
from hea_core.models.parameters import Effort
lazy from hea_core import parallel
lazy from hea_core.models.leaderboard import OUTLIERS_REMOVED_NOTE
lazy from hea_core.models.noise import estimate_noise_floor
lazy from hea_core.models.scale import get_error_quantity
lazy from hea_core.models.splits import SPLIT_NAMES, choose_split
lazy from hea_core.study import Study


@add_reading_options
def compare_models(
    data: common.DataArgument,
    effort: Annotated[
        Effort,
        typer.Option(help="No tuning, a grid search, or a grid and then Bayesian optimisation."),
    ] = "quick",
    split: common.SplitOption = None,
    features: Annotated[
        str | None,
        typer.Option(
            help="A feature set (all, film-paper, strength-paper or fractions), or feature keys "
            "such as VEC,delta_r,x_Mo."
        ),
    ] = None,
    models: Annotated[
        str | None,
        typer.Option(help="The algorithms, such as default,ridge,xgboost. By default, all."),
    ] = None,
    holdout: Annotated[
        float,
        typer.Option(metavar="FRACTION", help="The fraction of rows to reserve for a final test."),
    ] = 0.0,
    seed: Annotated[
        int | None,
        typer.Option(min=0, max=2**31 - 1, help="The random seed of the folds and algorithms."),
    ] = None,
    scheduler: common.SchedulerOption = None,
    *,
    reading_options: ReadingOptions,
) -> None:
    """Score every algorithm on held-out groups of rows, and then on random rows."""
    study = open_study(data, reading_options)
    model_keys = None if models is None else models.replace(",", " ").split()
    with parallel.connect_cluster(scheduler), common.show_progress() as progress:
        table = study.compare_models(
            model_keys,
            effort=effort,
            features=features,
            split=split,
            holdout=holdout,
            seed=seed,
            progress=progress,
        )
    _print_notes(study, is_split_automatic=not (split or study.validation_recipe.split))
    common.print_table(table)


def _print_notes(study: Study, *, is_split_automatic: bool) -> None:
    dataset = study.dataset
    error_quantity = get_error_quantity(dataset)
    common.print_message(f"{dataset.quantity.label}, {describe_size(dataset)}.")
    if error_quantity != dataset.quantity:
        common.print_message(
            "The target spans decades, so every score is of its base-10 logarithm."
        )
    if is_split_automatic:
        choice = choose_split(dataset)
        common.print_message(f"Held out: {SPLIT_NAMES[choice.split]}. {choice.reason}")
    if noise_floor := estimate_noise_floor(dataset):
        deviation = error_quantity.format_value(noise_floor.standard_deviation)
        common.print_message(f"Noise floor: {deviation}. {noise_floor.description}")
    if study.cleaning_result.has_removed_outliers:
        common.print_message(OUTLIERS_REMOVED_NOTE)
