"""Reading a DataFrame with the same rules as a file."""

import numpy as np
lazy import pandas as pd

from hea_core.chemistry.alloys import Alloys, Basis
from hea_core.errors import TableError
from hea_core.tables.choices import Role, TableChoices
from hea_core.tables.columns.compositions import read_compositions
from hea_core.tables.columns.roles import assign_roles
from hea_core.tables.files.table import Column, Table
from hea_core.tables.input_file import InputFile


def serialize_frame(frame: pd.DataFrame) -> InputFile:
    """Return `frame` as a CSV file. A text index, such as formulas, becomes a column."""
    index = frame.index
    has_text_index = index.dtype.kind == "O" and not set(index.names) <= set(frame.columns)
    index_labels = [name or "Index" for name in index.names] if has_text_index else None
    text = frame.to_csv(index=has_text_index, index_label=index_labels)
    return InputFile("table.csv", text.encode())


def read_element_frame(frame: pd.DataFrame, basis: Basis) -> Alloys:
    """Return one alloy for each row of `frame`, whose headers are element symbols.

    Raises:
        TableError: A row is invalid, or the amounts are not percentages, fractions or ratios.
    """
    columns = tuple(
        Column.from_cells(
            str(symbol), (str(symbol),), "", cells.fillna(0).map(str).to_numpy(object)
        )
        for symbol, cells in frame.items()
    )
    table = Table(columns, np.arange(len(frame)), row_errors={}, captions={}, separator=",")
    roles: dict[str, Role] = {column.header: "composition" for column in columns}
    choices = TableChoices(basis=basis, roles=roles)
    compositions = read_compositions(table, assign_roles(table, choices), choices)
    for row in np.flatnonzero(compositions.problems != ""):
        raise TableError(f"Row {row}: {compositions.problems[row]}.", row=int(row))
    return compositions.alloys
