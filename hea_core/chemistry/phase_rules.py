"""Empirical phase-formation rules. Each has many known exceptions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from hea_core.arrays import BoolArray, FloatArray
from hea_core.chemistry.alloys import Alloys
from hea_core.chemistry.descriptors import GUO_AND_LIU, YANG_AND_ZHANG, describe

# Values are rounded so that CrFeNi has a VEC of exactly 8 despite floating-point error.
DECIMALS = 9

DescriptorValues = Mapping[str, FloatArray]


@dataclass(frozen=True)
class PhaseRule:
    name: str
    rule: str
    source: str
    keys: tuple[str, ...]
    predicate: Callable[[DescriptorValues], BoolArray]

    def evaluate_alloys(self, alloys: Alloys) -> BoolArray:
        """Return whether each alloy satisfies the rule; False where element data is missing."""
        values = describe(alloys, self.keys)
        return self.predicate({key: np.round(value, DECIMALS) for key, value in values.items()})


def _is_entropy_stabilised(values: DescriptorValues) -> BoolArray:
    is_pure = values["dS_mix"] == 0  # A pure element is single-phase, but its Ω is NaN.
    return is_pure | ((values["Omega"] >= 1.1) & (values["delta_r"] <= 6.6))


def _is_weakly_interacting(values: DescriptorValues) -> BoolArray:
    return (values["dH_mix"] > -11.6) & (values["dH_mix"] < 3.2) & (values["delta_r"] < 6.6)


PHASE_RULES = frozendict(
    solid_solution=PhaseRule(
        "Solid solution by Ω and δr (rule of thumb)",
        "Ω ≥ 1.1 and δr ≤ 6.6%",
        YANG_AND_ZHANG,
        ("Omega", "delta_r", "dS_mix"),
        _is_entropy_stabilised,
    ),
    enthalpy=PhaseRule(
        "Solid solution by ΔHmix and δr (rule of thumb)",
        "−11.6 < ΔHmix < 3.2 kJ/mol and δr < 6.6%",
        "Guo, Hu, Ng and Liu, Intermetallics 41 (2013) 96",
        ("dH_mix", "delta_r"),
        _is_weakly_interacting,
    ),
    bcc=PhaseRule(
        "BCC by VEC (rule of thumb)", "VEC < 6.87", GUO_AND_LIU, ("VEC",), lambda d: d["VEC"] < 6.87
    ),
    fcc=PhaseRule(
        "FCC by VEC (rule of thumb)", "VEC ≥ 8", GUO_AND_LIU, ("VEC",), lambda d: d["VEC"] >= 8
    ),
)
