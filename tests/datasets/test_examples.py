import functools
import hashlib
import http.server
import subprocess
import sys
import threading

import pytest

from hea_core import paths
from hea_core.datasets import examples
from hea_core.errors import DownloadError
from hea_core.tables.input_file import InputFile
from tests.tables.helpers import get_atomic_percentages, read_content

FAKE_FILM_CONTENT = b"fake film file content"


@pytest.mark.parametrize(
    ("name", "row_count", "cleaned_row_count", "system_count", "conditions"),
    [
        ("strength", 450, 395, 63, {"temperature", "processing"}),
        ("hardness", 485, 474, 129, {"processing"}),
        ("films", 311, 311, 1, set()),
    ],
)
def test_example_has_expected_rows_systems_and_conditions(
    request, name, row_count, cleaned_row_count, system_count, conditions
):
    study = request.getfixturevalue(name)
    assert (len(study.reading.dataset), len(study.dataset)) == (row_count, cleaned_row_count)
    assert len({tuple(row) for row in study.dataset.alloys.fractions > 0}) == system_count
    assert set(study.dataset.samples.conditions) == conditions
    assert study.reading.notes == ()


def test_films_example_has_four_elements_and_hardness_target(films):
    assert films.dataset.alloys.elements == ("Mo", "Nb", "Ta", "W")
    assert films.dataset.quantity.label == "Hardness (GPa)"
    assert (films.dataset.target.min(), films.dataset.target.max()) == (4.74, 10.3)


def test_strength_example_has_strain_as_second_target(strength):
    assert len(strength.with_target("Compressive strain (%)").reading.dataset) == 169


def test_open_example_imports_no_model_library():
    code = (
        "import sys; from hea_core.study import Study; Study.open('strength').dataset; "
        "assert not {'sklearn', 'scipy.stats', 'pooch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.fixture
def served_path(tmp_path, monkeypatch):
    """Point `FILMS_URL` at a loopback server, empty the cache, and yield the file's path."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setattr(examples, "FILMS_URL", f"http://127.0.0.1:{server.server_port}/f.xlsx")
        monkeypatch.setattr(examples, "FILMS_SHA256", hashlib.sha256(FAKE_FILM_CONTENT).hexdigest())
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("HEA_CACHE_DIR", str(tmp_path / "cache"))
        monkeypatch.delenv("HEA_DATA_DIR", raising=False)
        yield tmp_path / "f.xlsx"
        server.shutdown()


def test_download_films_is_explicit_and_cached(served_path):
    served_path.write_bytes(FAKE_FILM_CONTENT)
    with pytest.raises(DownloadError, match=r"not on this machine.*HEA_DATA_DIR"):
        examples.load_example("films")
    input_file = examples.download_films()
    assert input_file == InputFile(examples.FILMS_FILE, FAKE_FILM_CONTENT, "films")
    served_path.unlink()
    assert examples.download_films() == examples.load_example("films") == input_file


@pytest.mark.parametrize(("content", "cause"), [(None, "could not be"), (b"<html>", "damaged")])
def test_download_films_error_describes_manual_download(served_path, content, cause):
    if content:
        served_path.write_bytes(content)
    with pytest.raises(DownloadError, match=f"{cause}.*To supply it yourself"):
        examples.download_films()
    assert not examples.is_available("films")


def test_checksum_rejects_mismatched_file_and_corrupt_cache(served_path):
    with pytest.raises(DownloadError, match="not the film file"):
        examples.import_films(b"something else")
    examples.import_films(FAKE_FILM_CONTENT)
    assert examples.is_available("films")
    (paths.get_cache_directory() / examples.FILMS_FILE).write_bytes(FAKE_FILM_CONTENT[:-1])
    assert not examples.is_available("films")


def test_load_example_searches_data_directory(served_path, monkeypatch):
    (served_path.parent / examples.FILMS_FILE).write_bytes(FAKE_FILM_CONTENT)
    monkeypatch.setenv("HEA_DATA_DIR", str(served_path.parent))
    assert examples.load_example("films").content == FAKE_FILM_CONTENT


@pytest.mark.parametrize(
    "template", sorted((paths.DATA_DIRECTORY / "templates").iterdir()), ids=lambda path: path.name
)
def test_completed_template_is_parsed_without_ambiguity(template):
    reading = read_content(template.read_text("utf-8").replace(",,,\n", ",900,,\n"))
    assert reading.is_usable.all()
    assert reading.dataset.quantity.label == "Yield strength (MPa)"
    assert get_atomic_percentages(reading.dataset)[1] == {"Mo": 30, "Nb": 30, "Ta": 20, "W": 20}
