"""Edits to the study. An edit that yields no dataset is held as a draft and is not saved."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any

from hea_core.chemistry.descriptors import DESCRIPTORS
from hea_core.datasets.choices import SheetState
from hea_core.datasets.sheet_switching import switch_sheet
from hea_core.errors import HeaError
from hea_core.models.features import STRENGTH_TERMS, list_candidate_features
from hea_core.study import Study
from hea_core.tables.choices import merge_choices
from hea_core.ui import state

_DRAFT_KEY = "data.draft"
_OTHER_PAGE_FIELDS = frozenset({"added", "search", "shortlist", "pinned", "batch", "batch_history"})


@dataclass(frozen=True)
class StudyDraft:
    study: Study
    error: HeaError
    is_new: bool  # True for a new input file, False for an edit of the current study.


def get_draft() -> StudyDraft | None:
    draft: StudyDraft | None = state.get_session().settings.get(_DRAFT_KEY)
    if draft is None and (error := state.get_dataset_error()):
        return StudyDraft(state.get_current_study(), error, is_new=False)
    return draft


def discard_draft() -> None:
    state.get_session().settings.pop(_DRAFT_KEY, None)


def get_edited_study() -> Study:
    study, draft = state.get_current_study(), get_draft()
    return draft.study if draft else study


def submit_study(study: Study, *, is_new: bool = False) -> None:
    """Save `study`, or hold it as the draft if it yields no dataset. `is_new` marks a new file."""
    with state.lock_with_spinner("Reading the table"):
        draft = get_draft()
        is_new = is_new or bool(draft and draft.is_new)
        try:
            study = _reconcile_features(study)
        except HeaError as error:
            draft = StudyDraft(study, error.with_traceback(None), is_new)
            state.get_session().settings[_DRAFT_KEY] = draft
            return
        discard_draft()
        if is_new:
            state.start_study(study)
        else:
            state.change_study(lambda latest_study: _apply_edits(latest_study, study))


def _apply_edits(latest_study: Study, updated_study: Study) -> Study:
    # Keep the changes that other pages made, as to the shortlist, while the draft was pending.
    names = {field.name for field in fields(updated_study)} - _OTHER_PAGE_FIELDS
    if updated_study.choices.other_sheets != latest_study.choices.other_sheets:
        names.add("added")  # Added results belong to one sheet.
    return replace(latest_study, **{name: getattr(updated_study, name) for name in names})


def update_choices(**changes: Any) -> None:
    """Replace the fields of the study's `ReadingChoices` that `changes` names."""
    study = get_edited_study()
    submit_study(replace(study, choices=replace(study.choices, **changes)))


def merge_answer(changes: dict[str, Any]) -> None:
    """Apply `changes` like `update_choices`, but merge a dictionary into its field."""
    study = get_edited_study()
    submit_study(replace(study, choices=merge_choices(study.choices, changes)))


def open_sheet(current_sheet: str | None, sheet: str) -> None:
    """Read `sheet`, with the choices, cleaning, added results and features that it last had."""
    study = get_edited_study()
    current_state = SheetState(study.choices, study.cleaning, study.added, study.recipe.features)
    restored_state = switch_sheet(current_state, current_sheet, sheet)
    recipe = replace(study.recipe, features=restored_state.features)
    changes = {name: getattr(restored_state, name) for name in ("choices", "cleaning", "added")}
    submit_study(replace(study, recipe=recipe, **changes))


def change_cleaning(study: Study) -> None:
    """Save the cleaning of `study`. A failure sets `change_error` and creates no draft."""
    with state.lock_with_spinner("Cleaning the table"):
        try:
            reconciled_study = _reconcile_features(study)
            state.change_study(lambda latest_study: _apply_edits(latest_study, reconciled_study))
        except HeaError as error:
            state.get_session().change_error = f"That was not changed. {error}"


def apply_review(displayed_study: Study, review: Callable[[Study], Study]) -> None:
    """Save an exclusion or a confirmation. A failure sets `change_error` and creates no draft."""

    def change(latest_study: Study) -> Study:
        # Line numbers refer to the displayed rows, which another tab may have changed since.
        if any(
            getattr(latest_study, name) != getattr(displayed_study, name)
            for name in ("source", "added")
        ):
            raise HeaError("The rows have changed since this page was drawn.")
        return _reconcile_features(review(latest_study))

    with state.lock_with_spinner("Reading the table"):
        try:
            state.change_study(change)
        except HeaError as error:
            state.get_session().change_error = f"That was not changed. {error}"


def _reconcile_features(study: Study) -> Study:
    """Suspend the adopted features that the data now lacks, and restore those that it regained.

    Raises:
        HeaError: `study` yields no dataset.
    """
    candidate_keys = STRENGTH_TERMS | list_candidate_features(study.dataset)
    adopted_keys = get_adopted_features(study)
    available_keys = tuple(key for key in adopted_keys if key in candidate_keys)
    suspended_keys = adopted_keys if available_keys != adopted_keys else None
    active_keys = available_keys or None
    if (active_keys, suspended_keys) == (study.recipe.features, study.choices.suspended_features):
        return study
    return replace(
        study,
        choices=replace(study.choices, suspended_features=suspended_keys),
        recipe=replace(study.recipe, features=active_keys),
    )


def get_adopted_features(study: Study) -> tuple[str, ...]:
    """Return the adopted features, with the suspended ones unless others were adopted since."""
    suspended_keys = study.choices.suspended_features or ()
    active_keys = study.recipe.features or ()
    # An empty active set means that the adoption was discarded, unless it held only conditions.
    has_chemistry = any(key in DESCRIPTORS or key.startswith("x_") for key in suspended_keys)
    is_discarded = has_chemistry and not active_keys
    is_subset = set(active_keys) < set(suspended_keys)
    return suspended_keys if is_subset and not is_discarded else active_keys
