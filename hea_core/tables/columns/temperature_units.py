"""The unit of a test temperature column whose header may omit it."""

import numpy as np

from hea_core.arrays import FloatArray
from hea_core.errors import TableError
from hea_core.quantities import TEMPERATURE
from hea_core.tables.cells.text import quote_text
from hea_core.tables.cells.units import get_dimension
from hea_core.tables.files.table import Column
from hea_core.tables.questions import AmbiguousTemperatureUnitError


def resolve_temperature_unit(
    column: Column, unit: str, unitless_values: FloatArray, notes: list[str], default_unit: str
) -> str:
    """Return `unit` or, if it is empty, the inferred unit, which is then recorded in `notes`.

    Raises:
        TemperatureUnitNeededError: `unitless_values` fit several units and `default_unit` is empty.
    """
    if get_dimension(unit) == "temperature":
        return unit
    if unit:
        raise TableError(
            f"{quote_text(column.header)} is in {quote_text(unit)}, which is not °C, K or °F. "
            "Correct its unit or, if a degree sign is garbled, the encoding.",
            options=("--encoding NAME",),
        )
    values = unitless_values[~np.isnan(unitless_values)]
    if not len(values):
        return TEMPERATURE.unit
    header = quote_text(column.header)
    range_text = " to ".join(dict.fromkeys(f"{end:g}" for end in (values.min(), values.max())))
    if not (unit := _infer_temperature_unit(np.round(values)) or default_unit):
        raise AmbiguousTemperatureUnitError(
            f"{header} has no unit, and its values, {range_text}, could be °C, K or °F. "
            "Say which, or add the unit to its header.",
            column.header,
        )
    notes.append(
        f"{header} has no unit. It is read as {unit}, from values of {range_text}; "
        "if that is wrong, add the unit to its header."
    )
    return unit


def _infer_temperature_unit(values: FloatArray) -> str:
    """Return "°C" or "K" if `values` indicate that unit, and otherwise "".

    The indicators are room temperature, and kelvin values such as 873 that are round in °C.
    """
    is_celsius = ((values >= 18) & (values <= 45)) | (values < 0)
    is_room_kelvin = (values >= 293) & (values <= 298)
    is_kelvin = ((values % 25 == 23) & (values > 100)) | is_room_kelvin
    # 77 is liquid nitrogen in kelvin, but also room temperature in Fahrenheit.
    is_other = ~is_kelvin & ~is_celsius & ~np.isin(values, (77, 300))
    is_mostly_kelvin = is_kelvin.sum() > is_other.sum()
    if is_celsius.any():
        # In a series with liquid helium or nitrogen (4 K, 77 K, −320 °F), 20 may be 20 K.
        is_cryogenic = np.isin(values, (2, 4, 77, -320)).any()
        return "" if is_mostly_kelvin or is_room_kelvin.any() or is_cryogenic else "°C"
    return "K" if is_mostly_kelvin or is_room_kelvin[values.argmin()] else ""
