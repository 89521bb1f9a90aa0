"""The zip container of an xlsx or ods workbook, read in bounded memory."""

import copy
import io
import sys
import zipfile
from collections.abc import Callable
from xml.parsers import expat

from hea_core.cache import cached
from hea_core.errors import SizeLimitError
from hea_core.tables.limits import MAX_UNPACKED_BYTES

CHUNK_BYTES = 2**20
MAX_XML_DEPTH = 100

type Attributes = dict[str, str]


@cached(4)
def check_archive(content: bytes) -> None:
    """Raise unless the members inflate to at most `MAX_UNPACKED_BYTES`, whatever they declare."""
    unpacked_bytes = 0
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.infolist()
        if len({_normalize_path(member.filename) for member in members}) < len(members):
            raise zipfile.BadZipFile("duplicate member names")
        for member in members:
            # The other decompressors cannot limit the size of one chunk.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile("unsupported compression")
            # zipfile stops at the declared size, but calamine reads to the end of the stream.
            unbounded = copy.copy(member)
            unbounded.file_size = sys.maxsize
            with archive.open(unbounded) as stream:
                while chunk := stream.read(CHUNK_BYTES):
                    unpacked_bytes += len(chunk)
                    check_unpacked_size(unpacked_bytes)


def check_unpacked_size(byte_count: int) -> None:
    if byte_count > MAX_UNPACKED_BYTES:
        raise SizeLimitError(
            f"The workbook unpacks to more than {MAX_UNPACKED_BYTES / 1e6:,.0f} MB, which is the "
            "limit. Save only the sheet that you need, as CSV."
        )


def read_member(content: bytes, path: str) -> bytes:
    """Return the member at `path` of a checked archive, or b"" if there is none."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for member in archive.infolist():
            if _normalize_path(member.filename) == _normalize_path(path):
                return archive.read(member)
    return b""


def scan_xml(
    xml: bytes,
    on_start: Callable[[str, Attributes], None],
    on_end: Callable[[str], None] = lambda tag: None,
    on_text: Callable[[str], None] | None = None,
) -> None:
    """Stream `xml` to the handlers, which receive tags without their namespace prefix."""
    depth = 0

    def handle_start(tag: str, attributes: Attributes) -> None:
        nonlocal depth
        depth += 1
        if depth > MAX_XML_DEPTH:
            raise expat.ExpatError("elements are nested too deeply")
        on_start(tag.rpartition(":")[2], attributes)

    def handle_end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        on_end(tag.rpartition(":")[2])

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = handle_start, handle_end
    parser.CharacterDataHandler = on_text
    if xml:
        parser.Parse(xml, True)


def _normalize_path(path: str) -> str:
    return path.replace("\\", "/").casefold()
