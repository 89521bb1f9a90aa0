"""`hea-designer rank`: the lists of the Candidates page."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from hea_core.cli import common
from hea_core.cli.reading_options import ReadingOptions, add_reading_options, open_study
from hea_core.errors import HeaError, SearchError
lazy from hea_core import export, parallel
lazy from hea_core.cli import search_options
lazy from hea_core.cli.overwrite import check_list_output
lazy from hea_core.datasets.loss_allowance import require_allowance
lazy from hea_core.design.pareto import ParetoFront
lazy from hea_core.design.ranking import Ranking
lazy from hea_core.design.reliability import summarize_accuracy
lazy from hea_core.design.search import Search
lazy from hea_core.design.search_choices import apply_objectives, parse_goals
lazy from hea_core.design.statistics import format_count
lazy from hea_core.design.wafer_proposal import RATE_HEADER, WaferProposal
lazy from hea_core.paths import write_output_file
lazy from hea_core.properties.catalog import PREDICTION, PropertyCatalog

SEARCH_PANEL, CONSTRAINT_PANEL, OUTPUT_PANEL, SCALE_PANEL = (
    "What to search",
    "Constraints",
    "What to list",
    "Scale",
)


def _build_option(panel: str, text: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel=panel)


@add_reading_options
def rank_alloys(
    data: common.DataArgument,
    elements: Annotated[
        str | None,
        _build_option(
            SEARCH_PANEL,
            "The elements to combine, or 'all'. By default, those that the data covers.",
            "A,B,...",
        ),
    ] = None,
    step: Annotated[
        float | None,
        _build_option(SEARCH_PANEL, "The step of the composition grid; 1 by default.", "AT%"),
    ] = None,
    goal: Annotated[
        str | None,
        _build_option(
            SEARCH_PANEL,
            "maximise, minimise, or a target value. By default, it depends on the property.",
            "GOAL",
        ),
    ] = None,
    cautious: Annotated[
        bool | None, _build_option(SEARCH_PANEL, "Rank by the worse end of the 90% interval.")
    ] = None,
    temperature: common.TemperatureOption = None,
    condition: common.ConditionOption = None,
    bound: Annotated[
        list[str] | None,
        _build_option(
            CONSTRAINT_PANEL,
            "The range of an element in at%, such as W=10:40 or Al=:5. Repeatable.",
            "EL=LOW:HIGH",
        ),
    ] = None,
    require: Annotated[
        str | None, _build_option(CONSTRAINT_PANEL, "Elements that must be present.", "A,B,...")
    ] = None,
    least_amount: Annotated[
        float | None,
        _build_option(
            CONSTRAINT_PANEL,
            "The minimum amount of any element that is present. By default, the least measured.",
            "AT%",
        ),
    ] = None,
    min_elements: Annotated[
        int | None,
        _build_option(CONSTRAINT_PANEL, "The minimum number of elements in an alloy.", "K"),
    ] = None,
    max_elements: Annotated[
        int | None,
        _build_option(
            CONSTRAINT_PANEL,
            "The maximum number of elements in an alloy. By default, the most measured.",
            "K",
        ),
    ] = None,
    limit: common.LimitOption = None,
    rule: Annotated[
        list[str] | None,
        _build_option(
            CONSTRAINT_PANEL,
            "An empirical phase rule: solid_solution, enthalpy, bcc or fcc. Repeatable.",
            "NAME",
        ),
    ] = None,
    price: Annotated[
        list[str] | None,
        _build_option(CONSTRAINT_PANEL, "An element's price in USD per kg. Repeatable.", "EL=USD"),
    ] = None,
    support: Annotated[
        Literal["inside", "near", "outside"] | None,
        _build_option(CONSTRAINT_PANEL, "The weakest support allowed; near by default."),
    ] = None,
    top: Annotated[
        int | None, _build_option(OUTPUT_PANEL, "The number of alloys to list; 50 by default.", "N")
    ] = None,
    spacing: Annotated[
        float | None,
        _build_option(
            OUTPUT_PANEL,
            "The minimum distance between listed alloys. By default 5, or 10 with --next, "
            "or 20 in a search of many elements.",
            "AT%",
        ),
    ] = None,
    distinct_systems: Annotated[
        bool | None,
        _build_option(
            OUTPUT_PANEL,
            "List each set of elements once. This is the default in a search of many elements.",
        ),
    ] = None,
    objective: Annotated[
        list[str] | None,
        _build_option(
            OUTPUT_PANEL,
            "Give two or three to list the Pareto front, such as max:prediction@1000, "
            "max:prediction/density, min:cost, or max:HEADER for another measured column.",
            "SPEC",
        ),
    ] = None,
    batch: Annotated[
        int | None,
        _build_option(
            OUTPUT_PANEL,
            "List the next N experiments instead. For films, they lie on one new wafer.",
            "N",
            "--next",
        ),
    ] = None,
    ingot: Annotated[
        float | None, _build_option(OUTPUT_PANEL, "The mass to weigh out; 20 by default.", "GRAMS")
    ] = None,
    allow_for_losses: Annotated[
        bool | None,
        _build_option(
            OUTPUT_PANEL, "Weigh out more of the elements that the analyses show to be lost."
        ),
    ] = None,
    out: Annotated[
        Path | None, _build_option(OUTPUT_PANEL, "Write the list to a .csv or .xlsx file.", "FILE")
    ] = None,
    force: common.ForceOption = False,
    exhaustive_limit: Annotated[
        int | None,
        _build_option(
            SCALE_PANEL, "The largest grid to evaluate in full; 1000000 by default.", "N"
        ),
    ] = None,
    seed: Annotated[
        int | None, _build_option(SCALE_PANEL, "The random seed of a sampled search.", "N")
    ] = None,
    scheduler: common.SchedulerOption = None,
    *,
    reading_options: ReadingOptions,
) -> None:
    """List the best alloys, a Pareto front, or the next experiments.

    Options add to or replace the choices that a saved study holds from its Candidates page.
    """
    if objective and batch is not None:
        raise SearchError("--objective and --next make different lists: give one of them.")
    if out and out.suffix.lower() not in (".csv", ".xlsx"):
        raise HeaError(f"--out takes a .csv or .xlsx file, not {out.name}.")
    study = open_study(data, reading_options)
    saved_search, dataset = study.search, study.dataset
    if allow_for_losses:
        require_allowance(dataset)
    changes: dict[str, Any] = {
        "elements": search_options.parse_elements(elements, dataset),
        "conditions": {
            **saved_search.conditions,
            **common.parse_conditions(study, temperature, condition),
        },
        "goals": None if goal is None else parse_goals(goal, dataset),
        "bounds": {**saved_search.bounds, **search_options.parse_bounds(bound or [])},
        "required": search_options.parse_symbols(require) if require else None,
        "rules": search_options.parse_rules(rule) if rule else None,
        "prices": {**saved_search.prices, **search_options.parse_prices(price or [])},
        "spacing" if batch is None else "batch_spacing": spacing,
        "support" if batch is None else "batch_support": support,
        "distinct_systems": distinct_systems,
        "least_amount": least_amount,
        "step": step,
        "cautious": cautious,
        "min_elements": min_elements,
        "max_elements": max_elements,
        "top": top,
        "batch_size": batch,
        "ingot_grams": ingot,
        "allow_for_losses": allow_for_losses,
        "exhaustive_limit": exhaustive_limit,
        "seed": seed,
    }
    search = replace(
        saved_search, **{name: value for name, value in changes.items() if value is not None}
    )
    catalog = replace(study, search=search).build_catalog()
    search = replace(
        search, limits=search_options.parse_limits(limit or [], catalog, saved_search.limits)
    )
    if objective:
        search = apply_objectives(search, objective, catalog, has_goal=bool(goal))
    search_options.validate_choices_are_used(search, saved_search, catalog)

    result: Ranking | ParetoFront
    with parallel.connect_cluster(scheduler), common.show_progress() as progress:
        if objective:
            result = study.run_pareto_search(search, progress)
        elif batch is not None:
            result = study.run_batch_search(search, progress)
        else:
            result = study.run_ranking(search, progress)
        notes = _describe_models(search, catalog, has_objectives=bool(objective))
    if objective:
        notes += _describe_unused_options(
            "--objective", top=top, spacing=spacing, distinct_systems=distinct_systems
        )
    elif batch is not None:
        notes += _describe_unused_options("--next", top=top, cautious=cautious)
    if isinstance(result, WaferProposal):
        unused_options = {"ingot": ingot, "distinct_systems": distinct_systems}
        _print_region(result, notes + _describe_unused_options("--next on films", **unused_options))
    else:
        _print_summary(result, notes)
    _write_table(result, catalog, out, force)


def _describe_models(
    search: Search, catalog: PropertyCatalog, *, has_objectives: bool
) -> list[str]:
    """Return the held-out score of each model that an objective or a limit depends on."""
    names = list(search.limits)
    if has_objectives:
        names = [PREDICTION, *(item.property_name for item in search.objectives), *names]
    headers = dict.fromkeys(reference.header for reference in catalog.parse_known_references(names))
    models = [catalog.models[header] for header in headers if header]
    return [f"{model.dataset.quantity.name}: {summarize_accuracy(model).text}" for model in models]


def _describe_unused_options(mode: str, **options: object) -> list[str]:
    names = [name.replace("_", "-") for name, value in options.items() if value is not None]
    return [f"--{name} has no effect with {mode}." for name in names]


def _print_region(proposal: WaferProposal, notes: list[str]) -> None:
    candidates, table = proposal.candidates, proposal.build_region_table()
    rates = zip(table["Element"], table[RATE_HEADER], strict=True)
    for message in filter(
        None,
        (
            candidates.warning,
            f"{candidates.describe_search()}.",
            *notes,
            *candidates.ignored_choices,
            proposal.describe_region(),
            *(f"  {sentence}" for sentence in proposal.describe_coverage()),
            f"  {RATE_HEADER}: {', '.join(f'{element} {rate:.2f}' for element, rate in rates)}.",
            f"Listing its {len(candidates):,} most promising films.",
        ),
    ):
        common.print_message(message)


def _print_summary(result: Ranking | ParetoFront, notes: list[str]) -> None:
    statistics, candidates = result.statistics, result.candidates
    goal = f"{candidates.describe_search()}."
    for note in filter(
        None,
        (
            candidates.warning,
            goal,
            *notes,
            *candidates.ignored_choices,
            statistics.format_summary(),
        ),
    ):
        common.print_message(note)
    for effect in statistics.constraint_effects:
        common.print_message(f"  {effect.label}: removes {format_count(effect.removed_count)}")
    for rule in statistics.diversity_rules:
        common.print_message(f"  {rule}")
    hint = " --support outside lists the rest, labelled." if statistics.unsupported_count else ""
    if not len(result.candidates):
        raise SearchError(statistics.describe_infeasibility() + hint)
    if unsupported_count := result.candidates.unsupported_count:
        hint += (
            f" {unsupported_count} of those listed are outside the data's support: extrapolations."
        )
    common.print_message(f"Listing {len(result.candidates):,}.{hint}")


def _write_table(
    result: Ranking | ParetoFront, catalog: PropertyCatalog, out: Path | None, force: bool
) -> None:
    if out is None:
        common.print_table(result.candidates.build_table(plain_headers=True))
        return
    serialize = export.serialize_csv if out.suffix.lower() == ".csv" else export.serialize_xlsx
    table = result.table()
    if not force:
        check_list_output(out, table.columns, catalog)
    write_output_file(out, serialize(table))
