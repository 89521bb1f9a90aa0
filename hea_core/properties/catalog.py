"""All the properties that a study offers for some elements, by name."""

import contextlib
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from hea_core.datasets.conditions import resolve_conditions
from hea_core.datasets.dataset import Dataset
from hea_core.datasets.target_traits import is_lower_better
from hea_core.errors import HeaError, PropertyError
from hea_core.models.scale import get_error_quantity
from hea_core.properties.calculated import DENSITY, PROPERTY_FACTORIES, PropertyContext
from hea_core.properties.predicted import PredictedProperty, RatioProperty, UncertaintyProperty
from hea_core.properties.protocol import Property, Visibility
from hea_core.quantities import TEMPERATURE, Quantity
lazy from hea_core.models.model import Model

PREDICTION, UNCERTAINTY = "prediction", "uncertainty"

type PredictionForm = Literal["value", "per_density", "uncertainty"]

_NAME_TEMPLATES: Mapping[PredictionForm, str] = frozendict(
    {
        "value": "predicted {}",
        "per_density": "predicted {}/density",
        "uncertainty": "uncertainty of {}",
    }
)
_TARGET_ALIASES: Mapping[str, PredictionForm] = frozendict(
    {PREDICTION: "value", f"{PREDICTION}/density": "per_density", UNCERTAINTY: "uncertainty"}
)


@dataclass(frozen=True)
class PropertyReference:
    """A property as a user names it, before any model is trained for it."""

    name: str  # Unambiguous, and independent of which column is the study's target.
    label: str  # For a menu.
    is_lower_better: bool = False
    header: str | None = None  # Of the measured column; None for a calculated property.
    form: PredictionForm = "value"
    temperature: float | None = None  # In °C; None takes the temperature of each sample.

    @property
    def key(self) -> str:
        """The text that `PropertyCatalog.parse_reference` reads back."""
        return self.name if self.temperature is None else f"{self.name}@{self.temperature:.10g}"


def expand_target_alias(text: str, header: str) -> str:
    """Return `text`, with a name such as 'prediction' replaced by that of the column `header`."""
    name, separator, temperature = text.partition("@")
    form = _TARGET_ALIASES.get(name.strip().casefold())
    return _NAME_TEMPLATES[form].format(header) + separator + temperature if form else text


@dataclass(frozen=True, eq=False)
class PropertyCatalog:
    """Names can be listed and parsed without training: only `build_property` reads `models`."""

    dataset: Dataset  # Of the target.
    models: Mapping[str, Model]  # Of every measured column, by header.
    context: PropertyContext

    @cached_property
    def calculated(self) -> Mapping[str, Property]:
        """By name."""
        built = (item for factory in PROPERTY_FACTORIES for item in factory(self.context))
        return frozendict((item.quantity.key, item) for item in built)

    def list_visible(self, visibility: Visibility) -> list[Property]:
        """List the calculated properties that have at least `visibility`, most visible first."""
        ordered = sorted(self.calculated.values(), key=lambda item: -item.visibility)
        return [item for item in ordered if item.visibility >= visibility]

    def list_references(self) -> list[PropertyReference]:
        """List what a menu offers: the target and its forms, other measurements, then the rest."""
        target = self.dataset.quantity.key
        measured = [
            reference
            for reference in self._iterate_measured()
            if reference.header == target or reference.form == "value"
        ]
        return [*measured, *self._iterate_calculated()]

    def parse_reference(self, text: str) -> PropertyReference:
        """Return the property that `text` names as NAME or NAME@C, in any letter case."""
        if reference := self._find_reference(text):
            return reference
        name, _, temperature_text = text.rpartition("@")
        if (reference := self._find_reference(name)) is None:
            names = [PREDICTION, *self.models, *self.calculated]
            raise PropertyError(
                f"There is no property {text!r} for {'-'.join(self.context.elements)}. "
                f"Choose from: {', '.join(names)}."
            )
        if reference.header is None:
            raise PropertyError(f"{reference.label} does not depend on temperature: remove the @.")
        try:
            temperature = float(temperature_text)
        except ValueError:
            temperature = math.nan
        if not math.isfinite(temperature):
            raise PropertyError(f"Expected a temperature in °C after the @ in {text!r}.")
        if reference.header == self.dataset.quantity.key:
            _resolve_temperature(self.dataset, temperature)
        return replace(reference, temperature=temperature)

    def parse_known_references(self, texts: Iterable[str]) -> Iterator[PropertyReference]:
        """Yield the references of those `texts` that name a property."""
        for text in texts:
            with contextlib.suppress(PropertyError):
                yield self.parse_reference(text)

    def build_property(self, reference: PropertyReference | str) -> Property:
        """Return the property that `reference` names. This trains its model on first use."""
        if isinstance(reference, str):
            reference = self.parse_reference(reference)
        if reference.header is None:
            return self.calculated[reference.name]
        base = self.build_prediction(reference.header, reference.temperature)
        if reference.form == "value":
            return base
        quantity = self.get_predicted_quantity(reference, base.model.dataset)
        if reference.form == "uncertainty":
            return UncertaintyProperty(quantity, base)
        return RatioProperty(quantity, base, self.calculated[DENSITY])

    def build_prediction(self, header: str, temperature: float | None = None) -> PredictedProperty:
        """Return the prediction of the column `header`, at `temperature` in °C if it is given."""
        try:
            model = self.models[header]
        except HeaError as error:
            raise PropertyError(
                f"Cannot predict {header}: {error}", options=error.options
            ) from None
        name = _NAME_TEMPLATES["value"].format(header)
        reference = PropertyReference(name, header, header=header, temperature=temperature)
        quantity = self.get_predicted_quantity(reference, model.dataset)
        return PredictedProperty(quantity, model, _resolve_temperature(model.dataset, temperature))

    def get_predicted_quantity(self, reference: PropertyReference, dataset: Dataset) -> Quantity:
        """Return the name and unit of `reference`, whose measurements are in `dataset`."""
        name, unit = dataset.quantity.name, dataset.quantity.unit
        if any(name == item.quantity.name for item in self.calculated.values()):
            name = f"Predicted {name.lower()}"
        if reference.form == "per_density":
            name, unit = f"{name} / density", f"{unit}·cm³/g".lstrip("·")
        if reference.temperature is not None:
            name += f" at {reference.temperature:g} °C"
        if reference.form == "uncertainty":
            name, unit = f"{name}, half the 90% interval", get_error_quantity(dataset).unit
        return Quantity(reference.key, name, unit)

    def _iterate_measured(self) -> Iterator[PropertyReference]:
        target = self.dataset.quantity
        for header in dict.fromkeys((target.key, *self.models)):
            quantity = target if header == target.key else Quantity(header, header)
            labels: dict[PredictionForm, str] = {"value": quantity.name}
            if DENSITY in self.calculated:
                labels["per_density"] = f"{quantity.name} / density"
            labels["uncertainty"] = f"{quantity.name}, uncertainty"
            for form, label in labels.items():
                is_lower = form == "uncertainty" or is_lower_better(quantity)
                name = _NAME_TEMPLATES[form].format(header)
                yield PropertyReference(name, label, is_lower, header, form)

    def _iterate_calculated(self) -> Iterator[PropertyReference]:
        measured_names = {self.dataset.quantity.name, *self.models}
        for item in self.list_visible(Visibility.MENUS):
            label = item.quantity.name + " (calculated)" * (item.quantity.name in measured_names)
            yield PropertyReference(item.quantity.key, label, item.is_lower_better)

    @cached_property
    def _references(self) -> dict[str, PropertyReference]:
        """By every accepted spelling. Of two with one spelling, the earlier is meant."""
        measured = list(self._iterate_measured())
        references = {item.name: item for item in (*self._iterate_calculated(), *measured)}
        for item in measured:
            references.setdefault(item.name.removeprefix("predicted "), item)
        return references

    def _find_reference(self, text: str) -> PropertyReference | None:
        name = expand_target_alias(text.strip(), self.dataset.quantity.key)
        matches = (
            reference
            for spelling, reference in self._references.items()
            if spelling.casefold() == name.casefold()
        )
        return self._references.get(name) or next(matches, None)


def _resolve_temperature(dataset: Dataset, temperature: float | None) -> Mapping[str, float | str]:
    try:
        conditions = {} if temperature is None else {TEMPERATURE.key: temperature}
        return frozendict(resolve_conditions(dataset, conditions))
    except HeaError as error:
        raise PropertyError(f"Cannot predict {dataset.quantity.name}: {error}") from None
