"""The published results of both papers, from data/papers.toml."""

import tomllib

from hea_core import paths

_PAPERS = tomllib.loads((paths.DATA_DIRECTORY / "papers.toml").read_text("utf-8"))

FILM_PAPER = _PAPERS["film"]
STRENGTH_PAPER = _PAPERS["strength"]
