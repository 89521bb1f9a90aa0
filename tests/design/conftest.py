import pytest

from hea_core.models.model import train_model
from hea_core.models.recipe import Recipe


@pytest.fixture(scope="session")
def model(synthetic_dataset):
    return train_model(synthetic_dataset, Recipe())


@pytest.fixture
def small_chunks(monkeypatch):
    """Reduce the chunk and pool sizes, so that a small grid needs many chunks and prunings."""
    monkeypatch.setattr("hea_core.design.screening.CHUNK_ROWS", 300)
    monkeypatch.setattr("hea_core.design.screening.MAX_POOL_ROWS", 100)
