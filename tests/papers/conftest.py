import pytest

from hea_core.papers.reproduce import PAPERS, reproduce


@pytest.fixture(scope="session")
def strength_paper():
    return reproduce("strength")


@pytest.fixture(scope="session")
def film_paper(external_data_directory):
    """Return every section except the ten grid searches, which dominate the run time."""
    return reproduce(
        "film", [key for key in PAPERS["film"].section_builders if key != "algorithms"]
    )
