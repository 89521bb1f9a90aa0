"""Keeping the meaning of a format 1 study whose table the reader now reads differently."""

import contextlib
from dataclasses import replace

from hea_core.errors import HeaError
from hea_core.study import Study
from hea_core.tables.choices import merge_choices
from hea_core.tables.questions import AnswerRequiredError, ReadingAnswer


def answer_as_format_1(study: Study) -> tuple[Study, tuple[str, ...]]:
    """Return `study` reading its table as it did when saved, and a notice for each answer.

    Any other question or error is shown by the Data page or the command, once the study is open.
    """
    notices = []
    while answer := _find_earlier_answer(study):
        text, earlier_answer = answer
        choices = merge_choices(study.choices, earlier_answer.changes)
        if choices == study.choices:
            break
        study = replace(study, choices=choices)
        notices.append(f"{text} This study keeps its earlier reading: “{earlier_answer.label}”.")
    return _update_target_keys(study), tuple(notices)


def _update_target_keys(study: Study) -> Study:
    """Move results and goals from a column such as `HV3` to the series that it is now part of."""
    headers = {*(measurement.target for measurement in study.added), *study.search.goals}
    keys = {header: header for header in headers}
    for header in headers:
        with contextlib.suppress(HeaError):
            reading = replace(study, choices=replace(study.choices, target=header)).reading
            keys[header] = reading.target.quantity.key
    added = tuple(replace(item, target=keys[item.target]) for item in study.added)
    goals = {keys[header]: goal for header, goal in study.search.goals.items()}
    return replace(study, added=added, search=replace(study.search, goals=goals))


def _find_earlier_answer(study: Study) -> tuple[str, ReadingAnswer] | None:
    try:
        study.reading  # noqa: B018
    except AnswerRequiredError as error:
        for answer in error.question.answers:
            # Format 1 ignored unknown columns, left blanks empty, and took any plain
            # "Temperature" for that of the test.
            meanings = {
                *answer.changes.get("roles", {}).values(),
                *answer.changes.get("blanks", {}).values(),
            }
            if meanings in ({"ignored"}, {"empty"}) or "test_temperature" in answer.changes:
                return error.question.text, answer
    except HeaError:
        pass
    return None
