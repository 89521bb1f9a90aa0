import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from starlette.requests import Request

from hea_core.design.search import Search
from hea_core.study import Study
from hea_core.ui.explore import live, live_study
from tests.samples import TARGET, make_synthetic_table

MODULUS, NOISE, SPARSE = "Modulus (GPa)", "Elongation (%)", "Density (g/cm³)"


@pytest.fixture(scope="module")
def study():
    table = make_synthetic_table().drop(columns="Batch")
    table[MODULUS] = table[TARGET] / 2
    table[NOISE] = np.random.default_rng(1).uniform(5, 20, len(table))
    table[SPARSE] = (table[TARGET] / 40).where(table.index < 3)
    return Study.open(table)


def evaluate_query(served_study, **fields):
    """Return the result of a query, after any training that it started has finished."""
    defaults = {"colour": "prediction", "added_columns": [], "is_idle": True}
    query = live.LiveQuery(
        study_key="",
        composition=dict.fromkeys(("Mo", "Nb", "Ta", "W"), 0.25),
        conditions={},
        axes=["Mo", "Nb", "Ta"],
        is_zoomed=False,
        **defaults | fields,
    )
    result = live.evaluate_query(served_study, query)
    with live_study._training_lock:
        return result


def test_handle_request_returns_400_if_client_disconnects():
    messages = [{"type": "http.request", "body": b"{", "more_body": True}]

    async def receive():
        return messages.pop() if messages else {"type": "http.disconnect"}

    # On another thread, because the browser tests leave an event loop running on this one.
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(asyncio.run, live.handle_request(Request({"type": "http"}, receive)))
    assert future.result().status_code == 400


def test_evaluate_query_trains_other_columns_only_after_idle_query(study):
    served_study = live_study.LiveStudy(study)
    result = evaluate_query(served_study, colour=MODULUS, is_idle=False)
    assert result["is_training"]
    assert "Training" in result["map"]["message"]
    assert list(served_study.models) == [TARGET]

    assert evaluate_query(served_study)["is_training"]
    result = evaluate_query(served_study, colour=MODULUS)
    assert not result["is_training"]
    assert result["map"]["label"] == MODULUS
    warnings = {entry["header"]: entry["warning"] for entry in result["predictions"]}
    assert warnings.keys() == {MODULUS, NOISE}
    assert warnings[MODULUS] is None
    assert "no better than the mean" in warnings[NOISE]
    assert "at least 5" in result["errors"][SPARSE]
    assert "at least 5" in evaluate_query(served_study, colour=SPARSE)["map"]["message"]


def test_register_study_key_depends_on_content(study):
    key = live_study.register_study(study)
    assert live_study.register_study(replace(study, search=Search(step=2))) == key
    assert live_study.register_study(replace(study, search=Search(prices={"W": 1}))) != key
    assert live_study.register_study(study.with_target(MODULUS)) != key
