"""The tables that the Python interface accepts: a DataFrame, a path or the name of an example."""

from os import PathLike
from pathlib import Path

lazy import pandas as pd

from hea_core.datasets.examples import EXAMPLES, load_example
from hea_core.errors import TableError
from hea_core.quantities import TEMPERATURE
from hea_core.tables.dataframes import serialize_frame
from hea_core.tables.input_file import InputFile
from hea_core.tables.limits import require_file_size

type TableSource = str | PathLike[str] | pd.DataFrame


def read_input_file(data: TableSource) -> InputFile:
    """Return the content of a DataFrame, of a file, or of the example that `data` names."""
    if not isinstance(data, str | PathLike):
        return serialize_frame(data)
    if isinstance(data, str) and data in EXAMPLES:
        return load_example(data)
    path = Path(data)
    try:
        require_file_size(path.stat().st_size)
        return InputFile(path.name, path.read_bytes())
    except OSError as error:
        raise TableError(
            f"Cannot read {path}: {error.strerror}. Give a file, or one of {', '.join(EXAMPLES)}."
        ) from None


def read_alloy_table(data: TableSource) -> InputFile:
    """Read `data`. A DataFrame gets one line per row, and its `temperature` is in °C."""
    if isinstance(data, str | PathLike):
        return read_input_file(data)
    frame = data.reset_index(drop=True) if "formula" in data.columns else data
    frame = frame.rename(columns=lambda header: " ".join(str(header).split()))
    frame = frame.rename(columns={TEMPERATURE.key: TEMPERATURE.label})
    return serialize_frame(frame.replace(r"[\r\n]+", " ", regex=True))
