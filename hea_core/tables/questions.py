"""Questions and errors for ambiguities in a table that only the user can resolve."""

from dataclasses import dataclass
from typing import Any

from hea_core.errors import Note, TableError


@dataclass(frozen=True)
class ReadingAnswer:
    """One answer to a `ReadingQuestion`, with the option changes that apply it."""

    label: str
    changes: dict[str, Any]  # The `changes` argument of `merge_choices`.


@dataclass(frozen=True)
class ReadingQuestion:
    text: str
    cli_options: str  # The command-line options that answer it.
    answers: tuple[ReadingAnswer, ...]
    is_blocking: bool = True  # If False, `text` states the default that applies meanwhile.

    @property
    def message(self) -> Note:
        return Note(self.text, options=(self.cli_options,))


class AnswerRequiredError(TableError):
    """The table cannot be read until `question` is answered."""

    def __init__(self, question: ReadingQuestion) -> None:
        super().__init__(question.text, options=(question.cli_options,))
        self.question = question

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.question,)


class AmbiguousDecimalMarkError(TableError):
    """The mark in a number such as 1,250 may be a decimal or a thousands separator."""


class AmbiguousTemperatureUnitError(TableError):
    """The test temperatures in column `header` have no unit, and fit more than one."""

    def __init__(self, message: str, header: str = "") -> None:
        super().__init__(message, options=("--unit HEADER=C, K or F",))
        self.header = header

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.header)


class AmbiguousScaleError(TableError):
    """The amounts in rows with a balance element may be fractions or percentages."""


class AmbiguousAmountsError(TableError):
    """The element columns do not sum to 100 or 1: they are ratios, or lack a base element."""


def raise_blocking_question(questions: list[ReadingQuestion]) -> None:
    """Raise AnswerNeededError for the first blocking question in `questions`, if any."""
    for question in questions:
        if question.is_blocking:
            raise AnswerRequiredError(question)
