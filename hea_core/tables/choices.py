"""The user's options for parsing a table. An option that is not set is inferred."""

import codecs
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from hea_core.chemistry.alloys import Basis
from hea_core.chemistry.elements import SYMBOLS
from hea_core.errors import TableError
from hea_core.immutable import freeze_dict_fields

Role = Literal["composition", "condition", "source", "specimen", "standard_deviation", "ignored"]
CompositionKind = Literal["nominal", "measured"]
DecimalMark = Literal[".", ","]
AmountScale = Literal["percent", "fraction", "ratio"]
BlankMeaning = Literal["above", "empty"]


@dataclass(frozen=True)
class CellCorrection:
    """Replacement text for one cell. The input file is not modified."""

    line: int
    column: str
    text: str


@dataclass(frozen=True)
class TableChoices:
    """The parsing options for one table. `Study.open` accepts each as a keyword."""

    sheet: str | None = None
    basis: Basis | None = None  # Applies to amounts whose basis the file does not state.
    target: str | None = None  # A header or, in a long layout, the name of a property.
    roles: Mapping[str, Role] = frozendict()  # By header.
    units: Mapping[str, str] = frozendict()  # By header.
    decimal: DecimalMark | None = None  # Resolves ambiguous numbers such as 1,250.
    amounts: AmountScale | None = None  # The scale of the amounts.
    base_element: str | None = None  # The balance element, if only the additions have columns.
    corrections: tuple[CellCorrection, ...] = ()
    check_values: bool = True  # Exclude rows with physically impossible values.
    check_totals: bool = True  # Exclude rows whose amounts do not sum to about 100%.
    encoding: str | None = None  # The encoding of a text file; None detects it.
    test_temperature: str | None = None  # A header; "" selects no column, and None detects it.
    blanks: Mapping[str, BlankMeaning] = frozendict()  # By condition header.
    routes: Mapping[str, str] = frozendict()  # By processing text.
    composition_kind: CompositionKind | None = None  # For a table that has both.

    def __post_init__(self) -> None:
        freeze_dict_fields(self)
        if self.basis not in (None, *get_args(Basis)):
            raise TableError(f"The basis must be 'at' or 'wt', not {self.basis!r}.")
        if self.decimal not in (None, *get_args(DecimalMark)):
            raise TableError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")
        if self.amounts not in (None, *get_args(AmountScale)):
            raise TableError(
                f"Amounts must be one of {', '.join(get_args(AmountScale))}, not {self.amounts!r}."
            )
        if self.composition_kind not in (None, *get_args(CompositionKind)):
            raise TableError(
                f"composition_kind must be 'nominal' or 'measured', not {self.composition_kind!r}."
            )
        if self.base_element not in (None, *SYMBOLS):
            raise TableError(f"The base element {self.base_element!r} is not a chemical symbol.")
        for header, role in self.roles.items():
            if role not in get_args(Role):
                raise TableError(
                    f"The role of {header!r} must be one of {', '.join(get_args(Role))}, "
                    f"not {role!r}."
                )
        for header, meaning in self.blanks.items():
            if meaning not in get_args(BlankMeaning):
                raise TableError(
                    f"Blanks in {header!r} must mean 'above' or 'empty', not {meaning!r}."
                )
        if self.encoding is not None:
            _validate_encoding(self.encoding)


def _validate_encoding(encoding: str) -> None:
    try:
        b"\xff".decode(encoding, "replace")
        is_valid = not re.search("escape|punycode", codecs.lookup(encoding).name)
    except LookupError, ValueError:
        is_valid = False
    if not is_valid:
        raise TableError(
            f"Unknown encoding {encoding!r}; expected a name such as utf-8, cp1252 or gb18030."
        )


def merge_choices[T: TableChoices](choices: T, changes: dict[str, Any]) -> T:
    """Return `choices` updated with `changes`. A dict value is merged into its field."""
    merged_fields = {
        name: getattr(choices, name) | value if isinstance(value, Mapping) else value
        for name, value in changes.items()
    }
    return replace(choices, **merged_fields)
