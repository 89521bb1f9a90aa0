"""The example datasets: published measurements, which are parsed like any other input file."""

import contextlib
import functools
import hashlib
import os
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

lazy import pooch

from hea_core import paths
from hea_core.datasets import borg
from hea_core.datasets.choices import ReadingChoices
from hea_core.errors import DownloadError, TableError
from hea_core.tables.input_file import InputFile

FILMS_FILE = "monbtaw_films.xlsx"
FILMS_URL = (
    "https://raw.githubusercontent.com/MM21B038/High-Entropy-Alloy-Hardness-Prediction/"
    "3fe93209c35c4ef4303e0ae1c6d8c4ca7f98fd36/data/Data.xlsx"
)
FILMS_SHA256 = "98152afe1c6223817161d2545487aca52d95307adfb18aa3b0c209f8e00254a1"
DOWNLOAD_TIMEOUT_S = 20

_TABLE_BUILDERS = frozendict(strength=borg.build_strength_table, hardness=borg.build_hardness_table)


@dataclass(frozen=True)
class Example:
    name: str
    title: str
    summary: str
    credit: str
    scope: str
    limitations: str
    choices: ReadingChoices


_CATALOG = tomllib.loads((paths.DATA_DIRECTORY / "examples.toml").read_text("utf-8"))
EXAMPLES: frozendict[str, Example] = frozendict(
    (name, Example(name=name, **entry | {"choices": ReadingChoices(**entry["choices"])}))
    for name, entry in _CATALOG.items()
)


def is_available(name: str) -> bool:
    """Return whether the example `name` can be loaded without a download."""
    return name in _TABLE_BUILDERS or (name == "films" and _read_stored_films() is not None)


def load_example(name: str) -> InputFile:
    """Return the input file of the example `name`, without downloading it."""
    if name not in EXAMPLES:
        raise TableError(f"Unknown example {name!r}; expected one of {', '.join(EXAMPLES)}.")
    if name in _TABLE_BUILDERS:
        return _build_example(name)
    if (content := _read_stored_films()) is None:
        raise DownloadError(
            "The film data is not on this machine, or its copy is damaged. "
            f"The Data page downloads it in one click. {_describe_manual_download()}"
        )
    return InputFile(FILMS_FILE, content, "films")


def download_films() -> InputFile:
    """Download, verify and cache the film file, unless a valid local copy exists."""
    if is_available("films"):
        return load_example("films")
    downloader = pooch.HTTPDownloader(timeout=DOWNLOAD_TIMEOUT_S)
    try:
        with tempfile.TemporaryDirectory() as directory:
            path = pooch.retrieve(
                FILMS_URL, f"sha256:{FILMS_SHA256}", path=directory, downloader=downloader
            )
            return import_films(Path(path).read_bytes())
    except OSError as error:  # The base class of every exception in `requests`.
        cause = f"The film data could not be downloaded ({type(error).__name__})."
    except ValueError:
        cause = "The film data arrived damaged: its checksum is wrong."
    raise DownloadError(f"{cause} {_describe_manual_download()}")


def import_films(content: bytes) -> InputFile:
    """Verify and cache `content`, a copy of the film file."""
    if not is_films_file(content):
        raise DownloadError(
            f"This is not the film file: its checksum is wrong. {_describe_manual_download()} "
            "Any other table can be uploaded as your own data."
        )
    # A read-only cache directory must not prevent the data from opening.
    with contextlib.suppress(OSError):
        paths.get_cache_directory().mkdir(parents=True, exist_ok=True)
        paths.write_atomically(paths.get_cache_directory() / FILMS_FILE, content)
    return InputFile(FILMS_FILE, content, "films")


def is_films_file(content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == FILMS_SHA256


@functools.cache
def _build_example(name: str) -> InputFile:
    return InputFile(f"{name}.csv", _TABLE_BUILDERS[name](), name)


def _read_stored_films() -> bytes | None:
    directories = (os.environ.get("HEA_DATA_DIR"), str(paths.get_cache_directory()))
    for directory in filter(None, directories):
        with contextlib.suppress(OSError):
            if is_films_file(content := (Path(directory) / FILMS_FILE).read_bytes()):
                return content
    return None


def _describe_manual_download() -> str:
    return (
        f"To supply it yourself, save {FILMS_URL} unchanged, then drop it on the Data page, "
        f"or name it {FILMS_FILE} and set HEA_DATA_DIR to its directory."
    )
