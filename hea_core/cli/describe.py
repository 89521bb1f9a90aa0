"""`hea-designer describe`: the descriptors of formulas, or of every row of a table."""

from typing import Annotated, Any, Literal

import typer

from hea_core.cli.common import print_message, print_table, require_formulas_or_file
from hea_core.cli.reading_options import ReadingOptions, add_reading_options, open_alloy_table
lazy from hea_core.chemistry import descriptors
lazy from hea_core.chemistry.alloys import Alloys
lazy from hea_core.chemistry.formula import parse_formulas
lazy from hea_core.datasets.sample_list import read_samples


@add_reading_options
def describe_alloys(
    formulas: Annotated[
        list[str] | None, typer.Argument(metavar="FORMULA...", help="Alloys, such as MoNbTaW.")
    ] = None,
    file: Annotated[
        str | None, typer.Option(metavar="DATA", help="A table of alloys, or an example's name.")
    ] = None,
    form: Annotated[
        Literal["standard", "printed"],
        typer.Option(help="The standard formulas, or those that the film paper prints."),
    ] = "standard",
    radii: Annotated[
        Literal["goldschmidt", "lattice", "miracle", "slater"],
        typer.Option(help="The table of atomic radii."),
    ] = "goldschmidt",
    *,
    reading_options: ReadingOptions,
) -> None:
    """Print the descriptors of both papers for each alloy."""

    def compute_columns(alloys: Alloys) -> dict[str, Any]:
        for note in descriptors.build_descriptor_notes(alloys.get_present_elements(), radii=radii):
            print_message(note)
        values = descriptors.describe(alloys, form=form, radii=radii)
        return {**values, "at_percent": alloys.formulas()}

    require_formulas_or_file(formulas, file)
    if formulas:
        as_ratios = reading_options.get("amounts") == "ratio"
        columns = compute_columns(
            parse_formulas(formulas, reading_options.get("basis"), as_ratios=as_ratios)
        )
        print_table({"formula": formulas, **columns, "status": ["ok"] * len(formulas)})
        return
    sample_list = read_samples(*open_alloy_table(file or "", reading_options))
    for note in sample_list.notes:
        print_message(note)
    columns = sample_list.expand_to_all_rows(compute_columns(sample_list.samples.alloys))
    print_table({"formula": sample_list.formulas, **columns, "status": sample_list.statuses})
