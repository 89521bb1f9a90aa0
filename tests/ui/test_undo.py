from dataclasses import replace

import pytest

from hea_core.datasets.added_measurements import Measurement
from hea_core.datasets.design_points import DesignPoint
from hea_core.design.search import Limit, Search
from hea_core.ui import state
from hea_core.ui.candidates.constraints import clear_constraints
from hea_core.ui.undo import remove_items
from tests.samples import TARGET, make_synthetic_study

POINTS = tuple(DesignPoint({"Mo": amount, "W": 1 - amount}) for amount in (0.2, 0.4, 0.6, 0.8))
MEASUREMENTS = tuple(Measurement(point.composition, TARGET, 500.0) for point in POINTS)


@pytest.mark.parametrize(
    ("field", "items"),
    [("pinned", POINTS), ("shortlist", POINTS), ("batch", POINTS), ("added", MEASUREMENTS)],
)
def test_repeated_removal_removes_once_and_undo_keeps_later_changes(session, field, items):
    session.start_study(replace(make_synthetic_study(), **{field: items[:3]}))
    for _ in range(2):
        remove_items(field, [items[1]], "Removed.")
    assert getattr(session.study, field) == (items[0], items[2])
    state.change_study(lambda study: replace(study, **{field: (*getattr(study, field), items[3])}))
    (removal,) = session.activity.removals
    removal.restore()
    assert getattr(session.study, field) == items


def test_removing_one_replicate_keeps_the_other(session):
    session.start_study(replace(make_synthetic_study(), added=(MEASUREMENTS[0],) * 2))
    remove_items("added", [MEASUREMENTS[0]], "Removed.")
    assert session.study.added == (MEASUREMENTS[0],)
    session.activity.removals.pop().restore()
    assert session.study.added == (MEASUREMENTS[0],) * 2


def test_undo_restores_cleared_constraints(session):
    search = Search(limits={"density": Limit(high=12)}, required=("W",))
    session.start_study(replace(make_synthetic_study(), search=search))
    clear_constraints()
    assert session.study.search == Search()
    session.activity.removals.pop().restore()
    assert session.study.search == search
