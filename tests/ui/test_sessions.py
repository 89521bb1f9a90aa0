import errno
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from hea_core import paths
from hea_core.datasets.design_points import DesignPoint
from hea_core.design.search import Search
from hea_core.models.recipe import Recipe
from hea_core.persistence import study_file
from hea_core.ui import cookie, sessions
from hea_core.ui.study_store import StudyStore
from tests.persistence.test_study_file import FORMAT_1, rewrite_archive
from tests.samples import make_synthetic_study

STUDY = replace(make_synthetic_study(), shortlist=(DesignPoint({"Mo": 0.5, "W": 0.5}),))
POINTS = [DesignPoint({"Mo": amount / 100, "W": 1 - amount / 100}) for amount in range(1, 21)]


def open_tab(session):
    return sessions.TabSession(sessions.get_browser(session.store.token))


def open_on_new_server(session):
    """Return a session that shares only the work directory, as after a server restart."""
    return sessions.TabSession(sessions.BrowserState(StudyStore(session.store.token)))


def load_earlier_studies(session):
    return [session.store.load(summary.study_id) for summary in session.list_earlier_studies()]


def pin_alloy(session, point):
    session.change_study(lambda study: replace(study, pinned=(*study.pinned, point)))


def fail_with_full_disk(path, content):
    raise OSError(errno.ENOSPC, "No space left on device")


def get_study_path(session, study_id):
    directory = paths.get_work_directory() / "visitors"
    directory.mkdir(exist_ok=True)
    return directory / f"{session.store.token}.{study_id}.hea"


def test_start_study_keeps_every_modified_study(session, strength, hardness):
    other_studies = [replace(STUDY, search=Search(top=top)) for top in range(1, 9)]
    for study in (STUDY, strength, *other_studies, STUDY, hardness):
        session.start_study(study)
    new_session = open_on_new_server(session)
    assert new_session.study == hardness
    earlier_studies = load_earlier_studies(new_session)
    assert sorted(earlier_studies, key=lambda study: study.search.top) == [*other_studies, STUDY]


def test_change_from_older_tab_applies_to_its_own_study(session, strength):
    session.start_study(STUDY)
    newer_tab = open_tab(session)
    newer_tab.start_study(strength)
    pin_alloy(session, POINTS[0])
    assert newer_tab.study == strength
    assert open_on_new_server(session).study == replace(STUDY, pinned=(POINTS[0],))


def test_concurrent_changes_from_two_servers_are_all_kept(session):
    session.start_study(STUDY)
    tabs = [session, open_on_new_server(session)] * (len(POINTS) // 2)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(pin_alloy, tabs, POINTS))
    pinned_points = open_on_new_server(session).study.pinned
    assert sorted(pinned_points, key=lambda point: point.composition["Mo"]) == POINTS
    assert session.list_earlier_studies() == []


def test_reopen_study_creates_no_duplicate_files(session, tmp_path):
    session.start_study(STUDY)
    session.start_study(make_synthetic_study())
    for point in POINTS[:4]:
        session.reopen_study(session.list_earlier_studies()[0].study_id)
        pin_alloy(session, point)
    assert load_earlier_studies(session) == [replace(STUDY, pinned=(POINTS[0], POINTS[2]))]
    session.delete_study(session.list_earlier_studies()[0].study_id)
    assert list(tmp_path.rglob("*.hea")) == [get_study_path(session, session.study_id)]
    session.activity.removals.pop().restore()
    new_session = open_on_new_server(session)
    assert load_earlier_studies(new_session) == [replace(STUDY, pinned=(POINTS[0], POINTS[2]))]


def test_failed_save_is_reported_and_retried(session, hardness, monkeypatch):
    session.start_study(STUDY)
    with monkeypatch.context() as patch:
        patch.setattr(paths, "write_atomically", fail_with_full_disk)
        pin_alloy(session, POINTS[0])
        session.start_study(hardness)
    assert session.store.save_error == "No space left on device"
    assert open_on_new_server(session).study == STUDY
    pin_alloy(session, POINTS[1])
    assert session.store.save_error is None
    assert load_earlier_studies(open_on_new_server(session)) == [
        replace(STUDY, pinned=(POINTS[0],))
    ]


def test_retried_save_keeps_version_written_by_another_server(session, monkeypatch):
    session.start_study(STUDY)
    with monkeypatch.context() as patch:
        patch.setattr(paths, "write_atomically", fail_with_full_disk)
        pin_alloy(session, POINTS[0])
    pin_alloy(open_on_new_server(session), POINTS[1])
    pin_alloy(session, POINTS[2])
    assert session.study.pinned == (POINTS[0], POINTS[2])
    assert [study.pinned for study in load_earlier_studies(session)] == [(POINTS[1],)]


def test_corrupt_file_is_renamed_and_reported(session, tmp_path):
    session.start_study(STUDY)
    (path,) = tmp_path.rglob("*.hea")
    truncated_content = path.read_bytes()[:100]
    path.write_bytes(truncated_content)
    new_session = open_on_new_server(session)
    assert "could not be reopened" in new_session.list_warnings()[0]
    new_session.start_study(STUDY)
    assert [file.read_bytes() for file in tmp_path.rglob("unopened-*")] == [truncated_content]


def test_unwritable_work_directory_keeps_study_in_memory(session, tmp_path):
    for name in ("visitors", "locks"):
        (tmp_path / name).write_text("a file, where the directory should be")
    session.start_study(STUDY)
    assert session.study == open_tab(session).study == STUDY
    assert session.store.save_error


def test_format_1_autosaves_load_without_data_loss(session):
    expected = study_file.read_study_file(FORMAT_1).study
    for study_id in ("study", "earlier-0123456789abcdef"):
        shutil.copy(FORMAT_1, get_study_path(session, study_id))
    new_session = open_on_new_server(session)
    assert [new_session.study, *load_earlier_studies(new_session)] == [expected, expected]


def test_autosave_gains_predictions_only_after_training(session):
    study = replace(STUDY, recipe=Recipe("ridge", {"alpha": 0.123}))
    session.start_study(study)
    session.check_predictions()
    assert not study.has_trained_model
    assert session.store.read_file(session.study_id).predictions == ()
    expected = study.model.predict_mean(study.dataset.samples)[0]
    session.check_predictions()
    assert session.store.read_file(session.study_id).predictions[0] == pytest.approx(expected)
    pin_alloy(session, POINTS[0])
    assert session.store.read_file(session.study_id).predictions[0] == pytest.approx(expected)


@pytest.mark.parametrize("study_id", ["study", "earlier-0123456789abcdef"])
@pytest.mark.parametrize(
    ("with_predictions", "expected"), [(True, "by up to 12.0 HV"), (False, "may have moved")]
)
def test_reopened_autosave_reports_drift_once(session, study_id, with_predictions, expected):
    def simulate_older_libraries(record):
        record["predictions"] = [value + 12 for value in record["predictions"]]
        record["versions"]["numpy"] = "1.0"

    def reopen_and_list_warnings():
        tab = open_on_new_server(session)
        tab.reopen_study(study_id)
        pin_alloy(tab, POINTS[0])  # A save before the check must not hide the drift.
        tab.check_predictions()
        return tab.list_warnings()

    content = study_file.serialize_study(STUDY, with_predictions=with_predictions)
    get_study_path(session, study_id).write_bytes(
        rewrite_archive(content, simulate_older_libraries)
    )
    (warning,) = reopen_and_list_warnings()
    assert expected in warning
    assert "numpy 1.0 to" in warning
    assert reopen_and_list_warnings() == []


@pytest.mark.parametrize("text", [None, "", "../study", "a" * 31, "a" * 32 + "\n"])
def test_is_token_rejects_malformed_text(text):
    assert not cookie.is_token(text)
