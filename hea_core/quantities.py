"""Names, units and number formatting of physical quantities."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Quantity:
    key: str
    name: str
    unit: str = ""
    symbol: str = ""
    formula: str = ""
    source: str = ""

    @property
    def label(self) -> str:
        """The name and unit, for an axis or a header: 'Yield strength (MPa)'."""
        return self.append_unit(self.name)

    @property
    def short_label(self) -> str:
        """The symbol, or else the name, and the unit: 'ΔHmix (kJ/mol)'."""
        return self.append_unit(self.symbol or self.name)

    def format_value(self, value: float) -> str:
        return f"{format_number(value)} {self.unit}".strip()

    def format_range(self, low: float, high: float) -> str:
        return f"{format_number(low)} to {self.format_value(high)}"

    def append_unit(self, text: str) -> str:
        """Return `text` followed by the unit, as in 'RMSE (MPa)'."""
        return f"{text} ({self.unit})" if self.unit else text


def format_number(value: float) -> str:
    """Format `value` to three significant figures, or as an integer from magnitude 100."""
    if value != value:
        return "n/a"
    text = f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}" if value else "0"
    return text.replace("inf", "∞").replace("-", "−")


TEMPERATURE = Quantity("temperature", "Test temperature", "°C", "T")
PROCESSING = Quantity("processing", "Processing")

ZERO_CELSIUS_K = 273.15
ROOM_TEMPERATURE_C = 25.0
ROOM_TEMPERATURE_RANGE_C = (15.0, 35.0)  # Tests in this range are all at room temperature.


def truncate_text(text: str, max_length: int) -> str:
    return text if len(text) <= max_length else f"{text[: max_length - 1]}…"
