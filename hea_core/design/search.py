"""The user's choices about a search for alloys, as they are stored with a study."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, get_args

from hea_core.errors import SearchError
from hea_core.immutable import freeze_dict_fields
from hea_core.specifications.goals import Goal

SupportLevel = Literal["inside", "near", "outside"]

MIN_STEP = 0.1
MAX_TOP = 10_000
MAX_BATCH_SIZE = 100
MAX_OBJECTIVES = 3
MAX_EXHAUSTIVE_LIMIT = 10**12
BATCH_FIELDS = ("batch_size", "batch_spacing", "batch_support")


@dataclass(frozen=True)
class Limit:
    """A closed range, in the unit of what it limits.

    Args:
        low: The lowest allowed value, or None for no lower limit.
        high: The highest allowed value, or None for no upper limit.
    """

    low: float | None = None
    high: float | None = None

    def __post_init__(self) -> None:
        for end in (self.low, self.high):
            if end is not None:
                _require_finite("A limit", end)
        if self.low is not None and self.high is not None and self.low > self.high:
            raise SearchError(f"The lower limit, {self.low:g}, is above the upper, {self.high:g}.")

    def intersect_with(self, other: Limit) -> Limit:
        """Return the range within both limits. Raise `SearchError` if they do not overlap."""
        lows = [end for end in (self.low, other.low) if end is not None]
        highs = [end for end in (self.high, other.high) if end is not None]
        return Limit(max(lows, default=None), min(highs, default=None))


@dataclass(frozen=True)
class Objective:
    """One axis of a Pareto front.

    Args:
        property_name: Any property, as `Search.limits` names it.
        maximise: Whether higher values are better.
    """

    property_name: str = "prediction"
    maximise: bool = True


@dataclass(frozen=True)
class Search:
    """What to search for. A choice that does not apply to the data is kept, and reported.

    Where a default is None or empty, it is derived from the measurements.

    Args:
        elements: The elements to combine.
        conditions: The conditions to predict under, such as {"temperature": 1000}.
        goals: The goal for each target, by its header.
        cautious: Whether to judge an alloy by the worse end of its 90% interval.
        support: The weakest support that a listed alloy may have.
        step: The step of the composition grid, in at%.
        top: The number of alloys to list.
        spacing: The least distance between two listed alloys, in at%.
        bounds: The range of each element, in at%.
        required: Elements that must be present.
        least_amount: The least amount of an element that is present, in at%: one for all
            elements, or one for each.
        min_elements: The least number of elements in an alloy.
        max_elements: The greatest number of elements in an alloy.
        limits: The range of any property, by name: a descriptor's key, "cost", "prediction" or
            the header of a measured column. "NAME@1000" applies to the prediction at 1000 °C.
        rules: Keys of phase rules that must hold.
        prices: Prices of elements in USD/kg, where they replace the table's.
        objectives: The axes of a Pareto front. By default, the target and density.
        batch_size: The number of next experiments.
        batch_spacing: As `spacing`, for the next experiments.
        batch_support: As `support`, for the next experiments.
        ingot_grams: The mass to weigh out.
        exhaustive_limit: The largest grid to evaluate in full. A larger one is sampled.
        seed: The random seed of a sampled search.
        distinct_systems: Whether to list each set of elements once at most.
        allow_for_losses: Whether the weigh-out adds what each element loses in melting.
    """

    elements: tuple[str, ...] = ()
    conditions: Mapping[str, float | str] = frozendict()
    goals: Mapping[str, Goal] = frozendict()
    cautious: bool = False
    support: SupportLevel = "near"
    step: float = 1.0
    top: int = 50
    spacing: float | None = None
    bounds: Mapping[str, Limit] = frozendict()
    required: tuple[str, ...] = ()
    least_amount: float | Mapping[str, float] | None = None
    min_elements: int = 1
    max_elements: int | None = None
    limits: Mapping[str, Limit] = frozendict()
    rules: tuple[str, ...] = ()
    prices: Mapping[str, float] = frozendict()
    objectives: tuple[Objective, ...] = ()
    batch_size: int = 5
    batch_spacing: float | None = None
    batch_support: SupportLevel = "near"
    ingot_grams: float = 20.0
    exhaustive_limit: int = 1_000_000
    seed: int = 0
    distinct_systems: bool | None = None
    allow_for_losses: bool = False

    def __post_init__(self) -> None:
        freeze_dict_fields(self)
        self._validate_types()
        self._validate_grid()
        for level in (self.support, self.batch_support):
            if level not in get_args(SupportLevel):
                levels = ", ".join(get_args(SupportLevel))
                raise SearchError(f"The support must be one of {levels}, not {level!r}.")
        _require_within("The number of alloys to list", self.top, 1, MAX_TOP)
        _require_within("The number of alloys in a batch", self.batch_size, 1, MAX_BATCH_SIZE)
        _require_within("The spacing in at%", self.spacing or 0, 0, 100)
        _require_within("The spacing of a batch in at%", self.batch_spacing or 0, 0, 100)
        _require_within("The ingot's mass in g", self.ingot_grams, 0.01, 10**7)
        _require_within("The largest grid to visit", self.exhaustive_limit, 1, MAX_EXHAUSTIVE_LIMIT)
        _require_within("The number of objectives", len(self.objectives), 0, MAX_OBJECTIVES)
        _require_within("The seed", self.seed, 0, 2**32)
        for element, price in self.prices.items():
            _require_within(f"The price of {element}", price, 0, 10**9)
        for key, value in self.conditions.items():
            if not isinstance(value, str):
                _require_finite(f"The {key}", value)

    @property
    def divisions(self) -> int:
        """The number of steps in 100 at%."""
        return round(100 / self.step)

    def get_least_amount(self, element: str) -> float:
        amounts = self.least_amount
        return amounts.get(element, 0.0) if isinstance(amounts, Mapping) else amounts or 0.0

    def reset_fields(self, *names: str) -> Search:
        """Return a copy with the fields `names` at their defaults."""
        defaults = Search()
        return replace(self, **{name: getattr(defaults, name) for name in names})

    def _validate_types(self) -> None:
        for name, expected in (("goals", Goal), ("bounds", Limit), ("limits", Limit)):
            for key, value in getattr(self, name).items():
                if not isinstance(value, expected):
                    raise SearchError(
                        f"{name}[{key!r}] must be a {expected.__name__}, not {value!r}."
                    )
        for name in ("elements", "required", "rules"):
            if isinstance(value := getattr(self, name), str):
                raise SearchError(f"{name} must be a tuple of names, not the string {value!r}.")

    def _validate_grid(self) -> None:
        _require_within("The step in at%", self.step, MIN_STEP, 50)
        if not math.isclose(self.divisions * self.step, 100):
            raise SearchError(f"A step of {self.step:g} at% does not divide 100: try 1, 2 or 5.")
        if len(set(self.elements)) < len(self.elements):
            raise SearchError(f"An element is named twice in {', '.join(self.elements)}.")
        for element, bound in self.bounds.items():
            for end in (bound.low, bound.high):
                _require_within(f"A bound on {element} in at%", end or 0, 0, 100)
        amounts = self.least_amount
        for amount in amounts.values() if isinstance(amounts, Mapping) else [amounts or 0]:
            _require_within("The least amount of an element in at%", amount, 0, 100)
        _require_within("The least number of elements", self.min_elements, 1, 118)
        if self.max_elements is not None:
            _require_within("The most elements", self.max_elements, self.min_elements, 118)


def _require_finite(name: str, value: float) -> None:
    if not math.isfinite(value):
        raise SearchError(f"{name} must be a finite number, not {value}.")


def _require_within(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise SearchError(f"{name} must be from {low:,} to {high:,}, not {value:g}.")
