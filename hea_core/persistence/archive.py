"""The .hea container: a zip archive of a JSON record and the user's file. It holds no code."""

import io
import json
import zipfile
import zlib
from typing import Any

from hea_core.errors import HeaError, StudyFileError

MAX_FILE_BYTES = 40_000_000
MAX_RECORD_BYTES = 10_000_000
RECORD_MEMBER, UPLOAD_MEMBER = "study.json", "upload"
# The only methods that `zipfile` decompresses in bounded memory.
COMPRESSION_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_READ_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


def pack_archive(record: dict[str, Any], upload: bytes) -> bytes:
    text = json.dumps(record, indent=1, allow_nan=False)
    # Never write an archive that `unpack_archive` would refuse.
    _check_size(len(text), MAX_RECORD_BYTES, "The record of this study's choices")
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo(RECORD_MEMBER), text, zipfile.ZIP_DEFLATED)
        archive.writestr(zipfile.ZipInfo(UPLOAD_MEMBER), upload)
    return buffer.getvalue()


def unpack_archive(content: bytes) -> tuple[Any, bytes]:
    """Return the parsed JSON record and the user's file."""
    _check_size(len(content), MAX_FILE_BYTES, "This file")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            record = json.loads(_read_member(archive, RECORD_MEMBER, MAX_RECORD_BYTES))
            return record, _read_member(archive, UPLOAD_MEMBER, MAX_FILE_BYTES)
    except HeaError:
        raise
    except _READ_ERRORS:
        is_study = RECORD_MEMBER.encode() in content[:64]
        cause = "is cut short or damaged" if is_study else "is not a study"
        raise StudyFileError(
            f"This file {cause}: expected a .hea file from HEA Designer."
        ) from None


def _read_member(archive: zipfile.ZipFile, name: str, max_bytes: int) -> bytes:
    if (method := archive.getinfo(name).compress_type) not in COMPRESSION_METHODS:
        raise StudyFileError(
            f"This study file is damaged: {name} uses zip compression method {method}; "
            "expected stored or deflated."
        )
    with archive.open(name) as member:
        content = member.read(max_bytes + 1)
    _check_size(len(content), max_bytes, f"The {name} inside this file")
    return content


def _check_size(byte_count: int, max_bytes: int, subject: str) -> None:
    if byte_count > max_bytes:
        raise StudyFileError(f"{subject} is over the limit of {max_bytes // 10**6} MB.")
