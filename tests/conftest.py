import io
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import hypothesis
import numpy as np
import pandas as pd
import pytest

from hea_core.chemistry.alloys import Alloys
from hea_core.cli import main
from hea_core.datasets.dataset import Dataset, Samples
from hea_core.quantities import TEMPERATURE, Quantity
from hea_core.study import Study

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Count a skipped test as a failure.")


def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and session.config.getoption("--no-skips"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session", autouse=True)
def isolate_user_directories(tmp_path_factory):
    """Redirect the cache and work directories, so that tests do not modify the user's."""
    run_directory = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:  # Workers share one cache, and train each model once.
        run_directory = run_directory.parent
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HEA_CACHE_DIR", str(run_directory / "cache"))
        patch.setenv("HEA_WORK_DIR", str(tmp_path_factory.mktemp("work")))
        yield


@pytest.fixture(autouse=True)
def restore_main_module(monkeypatch):
    """Restore `__main__`: Streamlit's AppTest replaces it, and spawned workers would run it."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])


@pytest.fixture(scope="session")
def external_data_directory():
    """Return `HEA_DATA_DIR`, which holds third-party data that the repository does not include."""
    directory = os.environ.get("HEA_DATA_DIR")
    if not directory or not (Path(directory) / "monbtaw_films.xlsx").exists():
        pytest.skip("HEA_DATA_DIR does not name a directory with monbtaw_films.xlsx")
    return Path(directory).resolve()


def open_example(name):
    return Study.open(name)


@pytest.fixture(scope="session")
def strength():
    return open_example("strength")


@pytest.fixture(scope="session")
def hardness():
    return open_example("hardness")


@pytest.fixture(scope="session")
def films(external_data_directory):
    return open_example("films")


@pytest.fixture(scope="session")
def synthetic_dataset():
    """Return 60 synthetic rows of five elements, 40 without Ti, at two temperatures."""
    rng = np.random.default_rng(1)
    amounts = rng.dirichlet([2] * 5, 60)
    amounts[:40, 4] = 0
    fractions = amounts / amounts.sum(axis=1, keepdims=True)
    celsius = np.tile([25.0, 800.0], 30)
    mo, nb, ta, w, ti = fractions.T
    strength = 900 + 3000 * mo * ta + 2000 * nb * w + 400 * w - 300 * ti - 0.4 * celsius
    return Dataset(
        Samples(Alloys(("Mo", "Nb", "Ta", "W", "Ti"), fractions), {TEMPERATURE.key: celsius}),
        strength + rng.normal(0, 15, 60),
        Quantity("YS (MPa)", "Yield strength", "MPa"),
        {TEMPERATURE.key: TEMPERATURE},
        np.full(60, "", dtype=object),
        np.arange(2, 62),
        {"note": np.full(60, "x", dtype=object), "strain": np.ones(60)},
    )


@pytest.fixture
def run_cli(capsys):
    """Return a function that runs a command and gives its `code`, `out`, `err` and `table`."""

    def run_command(*arguments):
        with pytest.raises(SystemExit) as exit_info:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        is_table = exit_info.value.code == 0 and out and "--help" not in arguments
        table = pd.read_csv(io.StringIO(out)) if is_table else None
        return SimpleNamespace(code=exit_info.value.code, out=out, err=err, table=table)

    return run_command
