"""Access to the JavaScript, CSS and HTML files of the custom components."""

from pathlib import Path

_STATIC_DIRECTORY = Path(__file__).with_name("static")


def read_static_files(*names: str) -> str:
    """Return the concatenated files `names`, because a component accepts only one script."""
    return "\n".join((_STATIC_DIRECTORY / name).read_text(encoding="utf-8") for name in names)
