"""The units that can be recognised in headers and cells, and converted."""

import math
import re
from dataclasses import dataclass

from hea_core.arrays import FloatArray
from hea_core.quantities import ZERO_CELSIUS_K
from hea_core.tables.cells.text import normalize_text

MPA_PER_HV = 9.80665  # A Vickers number is a pressure in kgf/mm².


@dataclass(frozen=True)
class Unit:
    dimension: str
    pattern: str  # Matches lowercase text without spaces.
    factor: float = 1.0
    offset: float = 0.0


UNITS = frozendict(
    {
        "MPa": Unit("pressure", r"mpa|мпа|n/mm\^?2"),
        "GPa": Unit("pressure", "gpa|гпа", 1e3),
        "kPa": Unit("pressure", "kpa", 1e-3),
        "Pa": Unit("pressure", "pa", 1e-6),
        "ksi": Unit("pressure", "ksi", 6.894757),
        "HV": Unit("pressure", r"hv_?(\d[\d.,/]*)?|vhn|vickers|kgf?/mm\^?2", MPA_PER_HV),
        # Also with the Cyrillic letter.
        "°C": Unit("temperature", r"([°o]|deg(rees?)?[._]?)?[cс](elsius)?"),
        "K": Unit("temperature", "°?[kк](elvin)?", offset=-ZERO_CELSIUS_K),
        "°F": Unit("temperature", r"(°|deg(rees?)?[._]?)?f(ahrenheit)?", 5 / 9, -160 / 9),
        "g/cm³": Unit("density", r"g/(cm\^?3|cc)|g[.·]?cm\^?-3"),
        "kg/m³": Unit("density", r"kg/m\^?3|kg[.·]?m\^?-3", 1e-3),
        "%": Unit("fraction", "%|pct|percent"),
        "h": Unit("time", "h|hrs?|hours?", 3600),
        "min": Unit("time", "min(ute)?s?", 60),
        "s": Unit("time", "s|sec(ond)?s?"),
        "HRC": Unit("Rockwell C", "hrc"),
        "HB": Unit("Brinell", "hbw?"),
    }
)
_UNIT_PATTERNS = [(re.compile(unit.pattern), name) for name, unit in UNITS.items()]


def parse_unit(text: str) -> str:
    """Return the key of `UNITS` for `text`, such as '°C' for 'degC', or "" if there is none."""
    if len(text) > 30 or text.strip("()[] ") in ("H", "S"):  # Hydrogen and sulfur.
        return ""
    compact = normalize_text(text).casefold().replace(" ", "").strip("()[]")
    return next((name for pattern, name in _UNIT_PATTERNS if pattern.fullmatch(compact)), "")


def get_dimension(unit: str) -> str:
    return UNITS[unit].dimension if unit in UNITS else unit


def convert_units(values: FloatArray, unit: str, target_unit: str) -> FloatArray:
    """Convert `values` from `unit` to `target_unit`; NaN if their dimensions differ."""
    if unit == target_unit:
        return values
    if get_dimension(unit) != get_dimension(target_unit) or not {unit, target_unit} <= UNITS.keys():
        return values * math.nan
    source, target = UNITS[unit], UNITS[target_unit]
    return (values * source.factor + source.offset - target.offset) / target.factor
