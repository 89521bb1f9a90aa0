"""Switching between the sheets of a workbook while preserving the state of each."""

from dataclasses import replace

from hea_core.datasets.choices import ReadingChoices, SheetState
from hea_core.datasets.cleaning import DEFAULT_CLEANING


def switch_sheet(current_state: SheetState, current_sheet: str | None, sheet: str) -> SheetState:
    """Return the state of `sheet`, with `current_state` stored among its `other_sheets`.

    Args:
        current_sheet: The sheet that `current_state` reads, or None if it reads none.
    """
    states = dict(current_state.choices.other_sheets)
    if current_sheet is not None:
        choices = replace(current_state.choices, sheet=current_sheet, other_sheets={})
        states[current_sheet] = replace(current_state, choices=choices)
    restored_state = states.pop(sheet, SheetState(ReadingChoices(sheet=sheet), DEFAULT_CLEANING))
    return replace(restored_state, choices=replace(restored_state.choices, other_sheets=states))
