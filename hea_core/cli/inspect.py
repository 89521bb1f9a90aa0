"""`hea-designer inspect`: how every row of a table is read, before any cleaning."""

from hea_core.cli.common import DataArgument, print_message, print_roles, print_table
from hea_core.cli.reading_options import (
    ReadingOptions,
    add_reading_options,
    is_saved_study,
    open_study,
)
from hea_core.errors import TableError
lazy from hea_core.chemistry.descriptors import build_descriptor_notes
lazy from hea_core.datasets.row_table import build_row_table
lazy from hea_core.datasets.trainability import require_trainable


@add_reading_options
def inspect_table(data: DataArgument, *, reading_options: ReadingOptions) -> None:
    """Print each row as it is read: its composition in at%, its target, and 'ok' or its error."""
    study = open_study(data, reading_options)
    reading = study.reading
    if is_saved_study(data) or study.source.example:
        for message in (*reading.notes, *(question.message for question in reading.questions)):
            print_message(message)
    if reading.table.encoding:
        print_message(f"Encoding: {reading.table.encoding}.")
    print_table(build_row_table(reading))
    dataset = reading.dataset
    print_roles(dataset)
    for note in build_descriptor_notes(dataset.alloys.elements):
        print_message(note)
    try:
        require_trainable(dataset)
    except TableError as error:  # Inspection succeeds even if the rows cannot train a model.
        print_message(error)
