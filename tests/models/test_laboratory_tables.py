import numpy as np
import pandas as pd
import pytest

from hea_core.design.experiments import next_batch
from hea_core.models.model import train_model
from hea_core.study import Study
from tests.tables.helpers import FIXTURE_DIRECTORY

EDS_ROLES = {"Mo, EDS (at%)": "composition"}
FAILED_MELTS = ["RH-03", "RH-07"]


@pytest.fixture(scope="module")
def buttons():
    return Study.open(FIXTURE_DIRECTORY / "buttons.xlsx", roles=EDS_ROLES)


def test_failed_melts_are_named_and_do_not_lower_the_score(buttons):
    rows = buttons.model.suspect_rows
    assert [row.specimen_name for row in rows] == FAILED_MELTS
    assert {row.kind for row in rows} == {"inhomogeneous"}
    scores = buttons.score_model().iloc[0]
    assert scores["r2"] < 0.6 and scores["r2_without_suspects"] > 0.8


def test_failed_melts_do_not_change_the_proposals(buttons):
    sound_melts = buttons.dataset.take(~np.isin(buttons.dataset.specimen_names, FAILED_MELTS))
    expected = next_batch(train_model(sound_melts, buttons.recipe)).candidates.samples.alloys
    candidates = next_batch(buttons.model).candidates
    assert len(candidates) == 5
    assert candidates.samples.alloys.formulas() == expected.formulas()
    assert all(name in candidates.warning for name in FAILED_MELTS)


def test_replicate_indents_give_intervals_for_new_specimens():
    new_specimens = pd.read_csv(FIXTURE_DIRECTORY / "replicate_indents_new_specimens.csv")
    study = Study.open(FIXTURE_DIRECTORY / "replicate_indents.csv")
    table = study.predict(new_specimens["formula"].tolist())
    assert 0.85 <= new_specimens["truth"].between(table["lower"], table["upper"]).mean() <= 0.97
