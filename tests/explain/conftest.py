import pytest

from tests.explain.synthetic_data import train_linear_model


@pytest.fixture(scope="session")
def linear_model():
    return train_linear_model()
