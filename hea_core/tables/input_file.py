"""The unparsed contents of an input file."""

from dataclasses import dataclass, field

from hea_core.cache import ContentHashed


@dataclass(frozen=True)
class InputFile(ContentHashed):
    name: str
    content: bytes = field(repr=False)
    example: str | None = None  # The name of the bundled example, if the file is one.
