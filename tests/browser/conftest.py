import re

import pytest

from tests.browser import driver

LOCAL_URL_PATTERN = re.compile(r"(http|ws)://127\.0\.0\.1:|data:|blob:")


@pytest.fixture(scope="session")
def browser():
    if driver.CHROMIUM_PATH is None:
        pytest.skip("No chromium on PATH, and HEA_CHROMIUM names none")
    with driver.launch_chromium() as instance:
        yield instance


@pytest.fixture(scope="session")
def server(browser, tmp_path_factory):
    """Start a server without the film data, so that its default example is `strength`."""
    with driver.Server(tmp_path_factory.mktemp("server"), HEA_DATA_DIR=None) as instance:
        yield instance


@pytest.fixture(scope="session")
def film_server(browser, external_data_directory, tmp_path_factory):
    with driver.Server(
        tmp_path_factory.mktemp("server"), HEA_DATA_DIR=external_data_directory
    ) as instance:
        yield instance


@pytest.fixture
def open_session(browser):
    """Return a page factory. Teardown fails on a non-local request or a server traceback."""
    sessions = []

    def open_page(server, **options):
        sessions.append(
            (driver.create_page(browser, server.url, **options), server, len(server.log))
        )
        return sessions[-1][0]

    yield open_page
    for page, _, _ in sessions:
        page.context.close()
    for page, server, log_offset in sessions:
        assert [url for url in page.requested_urls if not LOCAL_URL_PATTERN.match(url)] == []
        assert "Traceback" not in server.log[log_offset:]


@pytest.fixture
def page(open_session, server):
    return open_session(server)


@pytest.fixture
def film_page(open_session, film_server):
    return open_session(film_server)
