"""Properties that follow from the composition alone, and the registry that lists them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

from hea_core.arrays import FloatArray
from hea_core.chemistry import cost
from hea_core.chemistry.alloys import Alloys
from hea_core.chemistry.descriptors import DESCRIPTORS, describe, find_available_descriptors
from hea_core.chemistry.phase_rules import PHASE_RULES, PhaseRule
from hea_core.datasets.dataset import Samples
from hea_core.properties.protocol import Property, Visibility
from hea_core.quantities import Quantity

DENSITY, MELTING_POINT, COST = "density", "Tm", cost.COST.key
READOUT_DESCRIPTORS = ("VEC", "delta_r", "dH_mix", "dS_mix", "Omega", "delta_chi")


@dataclass(frozen=True)
class PropertyContext:
    """What a property may depend on besides its samples."""

    elements: tuple[str, ...]
    prices: Mapping[str, float] = frozendict()  # In USD/kg, where they replace the table's.


@dataclass(frozen=True, eq=False)
class CalculatedProperty(Property):
    quantity: Quantity
    function: Callable[[Alloys], FloatArray]
    visibility: Visibility = Visibility.ALL_LISTS
    is_lower_better: bool = False
    is_boolean: bool = False
    map_function: Callable[[Alloys], FloatArray] | None = None  # Where `function` can diverge.

    def compute_values(self, samples: Samples) -> FloatArray:
        return self.function(samples.alloys)

    def get_map_property(self) -> Property:
        return replace(self, function=self.map_function or self.function)


type PropertyFactory = Callable[[PropertyContext], Iterable[Property]]

PROPERTY_FACTORIES: list[PropertyFactory] = []


def register_properties(factory: PropertyFactory) -> PropertyFactory:
    """Offer the properties of `factory` everywhere. It yields those that apply to a context."""
    PROPERTY_FACTORIES.append(factory)
    return factory


def get_phase_rule_name(rule_key: str) -> str:
    """Return the name of the property that says whether the phase rule `rule_key` holds."""
    return f"rule_{rule_key}"


@register_properties
def _build_descriptors(context: PropertyContext) -> Iterator[Property]:
    visibilities = dict.fromkeys((DENSITY, MELTING_POINT), Visibility.ALL_LISTS)
    visibilities |= dict.fromkeys(READOUT_DESCRIPTORS, Visibility.READOUT)
    available_keys = find_available_descriptors(context.elements)
    for key in dict.fromkeys((*visibilities, *DESCRIPTORS)):
        if key in available_keys:
            yield CalculatedProperty(
                DESCRIPTORS[key],
                partial(_compute_descriptor, key, False),
                visibilities.get(key, Visibility.MENUS),
                is_lower_better=key == DENSITY,
                map_function=partial(_compute_descriptor, key, True),
            )


@register_properties
def _build_cost(context: PropertyContext) -> Iterator[Property]:
    compute_cost = partial(cost.compute_cost_per_kg, prices=context.prices)
    yield CalculatedProperty(cost.COST, compute_cost, is_lower_better=True)


@register_properties
def _build_phase_rules(context: PropertyContext) -> Iterator[Property]:
    for key, rule in PHASE_RULES.items():
        quantity = Quantity(
            get_phase_rule_name(key), rule.name, formula=rule.rule, source=rule.source
        )
        function = partial(_evaluate_phase_rule, rule)
        yield CalculatedProperty(quantity, function, Visibility.MENUS, is_boolean=True)


def _compute_descriptor(key: str, is_bounded: bool, alloys: Alloys) -> FloatArray:
    return describe(alloys, (key,), bounded=is_bounded)[key]


def _evaluate_phase_rule(rule: PhaseRule, alloys: Alloys) -> FloatArray:
    return rule.evaluate_alloys(alloys).astype(float)
