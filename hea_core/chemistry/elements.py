"""The element tables in data/, with the source of each column. Missing values are NaN."""

import csv
import functools
import math
from collections.abc import Sequence

import numpy as np

from hea_core import paths
from hea_core.arrays import FloatArray
from hea_core.errors import FormulaError
from hea_core.quantities import Quantity


def read_data_table(name: str) -> list[dict[str, str]]:
    with (paths.DATA_DIRECTORY / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


_ROWS = {row["symbol"]: row for row in read_data_table("elements.csv")}

SYMBOLS = tuple(_ROWS)  # By atomic number.
ELEMENT_NAMES = frozendict({symbol: row["name"] for symbol, row in _ROWS.items()})
ELEMENT_PROPERTIES = frozendict(
    (row["key"], Quantity(**row)) for row in read_data_table("element_sources.csv")
)
# The elements that descriptors are computed from.
METALS = frozenset(symbol for symbol, row in _ROWS.items() if row["melting_point"])
INTERSTITIALS = frozenset({"H", "B", "C", "N", "O"})


def get_element_property(key: str, elements: Sequence[str]) -> FloatArray:
    """Return property `key` of `elements`, in the unit that `ELEMENT_PROPERTIES` gives."""
    try:
        rows = [_ROWS[element] for element in elements]
    except KeyError as error:
        raise FormulaError(f"{error.args[0]} is not the symbol of an element.") from None
    return np.array([_parse_number(row[key]) for row in rows])


def get_pair_enthalpies(elements: Sequence[str]) -> FloatArray:
    """Return the Miedema mixing enthalpy in kJ/mol of each equiatomic liquid pair of metals."""
    table = _read_pair_table()
    cells = [[_parse_number(table[first][second]) for second in elements] for first in elements]
    return np.array(cells).reshape(len(elements), len(elements))


@functools.cache
def _read_pair_table() -> dict[str, dict[str, str]]:
    return {row["symbol"]: row for row in read_data_table("element_pair_enthalpies.csv")}


def _parse_number(cell: str) -> float:
    return float(cell) if cell else math.nan
