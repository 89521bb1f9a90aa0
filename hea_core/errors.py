"""Errors whose message is written for the user: it names the value, the limit and the cause."""

from typing import Self


class HeaError(ValueError):
    """An error that the user can correct. Pages show its message; commands add its `options`.

    Args:
        message: The cause, in full sentences that name no command-line option.
        options: The command-line options that resolve it, as alternatives, such as "--basis at".
        row: The row that `message` names: a line number of a file, or an index into an array.
    """

    def __init__(
        self, message: str, *, options: tuple[str, ...] = (), row: int | None = None
    ) -> None:
        super().__init__(message)
        self.options = options
        self.row = row
        if options:
            self.add_note(f"On the command line: {', or '.join(options)}")


class Note(str):
    """A message about an assumption, with the command-line `options` that change it."""

    options: tuple[str, ...]

    def __new__(cls, text: str, *, options: tuple[str, ...] = ()) -> Self:
        note = super().__new__(cls, text)
        note.options = options
        return note


class FormulaError(HeaError):
    """A composition that cannot be read."""


class AmbiguousBasisError(HeaError):
    """Amounts that could be in either at% or wt%."""


class TableError(HeaError):
    """A file or table that cannot be read as a dataset."""


class SizeLimitError(HeaError):
    """Input that exceeds a documented size limit."""


class DownloadError(HeaError):
    """An example file that is missing or fails verification."""


class ModelError(HeaError):
    """A model that cannot be trained, or a prediction that it cannot make."""


class PropertyError(HeaError):
    """A property that does not exist, or cannot be computed as requested."""


class SearchError(HeaError):
    """A search for alloys that cannot be run as requested."""


class StudyFileError(HeaError):
    """A study file that cannot be opened or saved."""
