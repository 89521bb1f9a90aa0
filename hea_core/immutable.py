"""Support for frozen dataclasses that accept ordinary dictionaries."""

from typing import Any


def freeze_dict_fields(instance: Any) -> None:
    """Replace each `dict` field of the frozen dataclass `instance` with a `frozendict` copy."""
    for name, value in list(vars(instance).items()):
        if isinstance(value, dict):
            object.__setattr__(instance, name, frozendict(value))
