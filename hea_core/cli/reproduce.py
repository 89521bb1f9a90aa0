"""`hea-designer reproduce`: the tables of the Papers page."""

from typing import Annotated, Literal

import typer
lazy import pandas as pd

from hea_core.cli.common import print_message, print_table, show_progress
from hea_core.errors import DownloadError
lazy from hea_core.datasets.examples import download_films
lazy from hea_core.papers import reproduce as papers
lazy from hea_core.papers.findings import findings_table


def reproduce_papers(
    paper: Annotated[
        Literal["film", "strength"] | None,
        typer.Option(help="The paper to reproduce. By default, both."),
    ] = None,
    headline: Annotated[
        bool, typer.Option("--headline", help="Compute only the main scores.")
    ] = False,
    download: Annotated[
        bool, typer.Option("--download", help="Download the film data if it is missing.")
    ] = False,
) -> None:
    """Run both papers' pipelines, and print published, reproduced and default-model values."""
    section_keys = [papers.HEADLINE_KEY] if headline else None
    tables = []
    for key in [paper] if paper else papers.PAPERS:
        name = papers.PAPERS[key].name
        try:
            if download and key == "film":
                download_films()
            with show_progress() as progress:
                sections = papers.reproduce_papers([key], section_keys, progress)[key]
        except DownloadError as error:
            if paper:
                raise
            hint = "" if download else " Or run this again with --download."
            print_message(f"{name}: skipped. {error}{hint}")
            continue
        for section in sections.values():
            print_message(f"{name} · {section.title}: {section.method}")
        tables.append(findings_table(key, sections.values()))
    print_table(pd.concat(tables))
