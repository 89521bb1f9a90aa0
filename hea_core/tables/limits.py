"""Size limits for input files and tables."""

from hea_core.errors import SizeLimitError

MAX_BYTES = 25_000_000
MAX_UNPACKED_BYTES = 200_000_000
MAX_ROWS = 100_000
MAX_LINES = MAX_ROWS + 200  # Allows for titles, headers and footnotes.
MAX_COLUMNS = 500
MAX_SHEET_CELLS = 13_000_000


def build_limit_error(item_name: str, limit: int = MAX_ROWS) -> SizeLimitError:
    """Return the error for a table with more than `limit` of `item_name`, such as 'rows'."""
    return SizeLimitError(
        f"The table spans more than {limit:,} {item_name}, which is the limit. "
        "Save a part of it, or delete any stray cells far from the data."
    )


def require_file_size(byte_count: int) -> None:
    if byte_count > MAX_BYTES:
        raise SizeLimitError(
            f"The file has {byte_count:,} bytes, "
            f"and the limit is {MAX_BYTES / 1e6:.0f} MB ({MAX_BYTES:,})."
        )
