"""Package, cache and work directories, and atomic file writes."""

import os
import tempfile
from pathlib import Path

import platformdirs

PACKAGE_DIRECTORY = Path(__file__).parent
# The app is inside the package in a wheel, and beside the package in a checkout.
APP_DIRECTORY = (
    PACKAGE_DIRECTORY.parent
    if (PACKAGE_DIRECTORY.parent / "requirements.txt").exists()
    else PACKAGE_DIRECTORY / "_app"
)
DATA_DIRECTORY = APP_DIRECTORY / "data"


def get_cache_directory() -> Path:
    """Return the directory of downloads and trained models, which is safe to delete."""
    return Path(os.environ.get("HEA_CACHE_DIR") or platformdirs.user_cache_dir("hea-designer"))


def get_work_directory() -> Path:
    """Return the directory of each user's autosaved studies."""
    return Path(os.environ.get("HEA_WORK_DIR") or platformdirs.user_data_dir("hea-designer"))


def write_atomically(path: Path, content: bytes) -> None:
    """Write `content` to `path`, so that a crash leaves either the old file or the new one."""
    descriptor, temporary_path = tempfile.mkstemp(
        dir=path.parent, prefix=f".{path.name}.", suffix=".part"
    )
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        Path(temporary_path).replace(path)
    finally:
        Path(temporary_path).unlink(missing_ok=True)
