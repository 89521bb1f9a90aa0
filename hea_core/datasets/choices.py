"""The reading options that a study stores, including the state of inactive sheets."""

from collections.abc import Mapping
from dataclasses import dataclass

from hea_core.datasets.added_measurements import Measurement
from hea_core.datasets.cleaning import CleaningStep
from hea_core.errors import TableError
from hea_core.tables.choices import TableChoices


@dataclass(frozen=True)
class RowExclusion:
    """A row of the file that the user has excluded, for every measured property."""

    line: int
    reason: str


@dataclass(frozen=True)
class ValueConfirmation:
    """A value that the user has checked, so that it always has full weight."""

    line: int
    target: str


@dataclass(frozen=True)
class ReadingChoices(TableChoices):
    """The parsing options, plus the study state that depends on them."""

    # Selected features, retained while the current roles make some of them unavailable.
    suspended_features: tuple[str, ...] | None = None
    other_sheets: Mapping[str, SheetState] = frozendict()  # By sheet name.
    exclusions: tuple[RowExclusion, ...] = ()
    confirmations: tuple[ValueConfirmation, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if any(state.choices.other_sheets for state in self.other_sheets.values()):
            raise TableError("The choices in other_sheets must not have other_sheets of their own.")


@dataclass(frozen=True)
class SheetState:
    """The parts of a study that belong to one sheet of its workbook."""

    choices: ReadingChoices
    cleaning: tuple[CleaningStep, ...]
    added: tuple[Measurement, ...] = ()
    features: tuple[str, ...] | None = None
