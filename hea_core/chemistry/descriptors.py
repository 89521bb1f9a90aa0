"""The registry of both papers' descriptors, and their computation."""

from collections.abc import Collection, Iterable, Sequence
from typing import Literal, get_args

import numpy as np

from hea_core.arrays import FloatArray
from hea_core.chemistry.alloys import Alloys
from hea_core.chemistry.descriptor_formulas import PRINTED_FORMULAS, STANDARD_FORMULAS
from hea_core.chemistry.elements import ELEMENT_PROPERTIES, METALS
from hea_core.chemistry.mixture import RadiusTable, evaluate_formulas
from hea_core.errors import HeaError
from hea_core.quantities import Quantity

DescriptorForm = Literal["standard", "printed"]

_FILM_PAPER = (
    "Table 1 of “Hardness Prediction of MoNbTaW Alloy Films Based on Machine Learning and "
    "Interpretability Analysis”"
)
_WITH_POISSON = f"{_FILM_PAPER}, with Poisson's ratio for its μ"
_MIXTURES = "Rule of mixtures"
_ZHANG = "Zhang et al., Adv. Eng. Mater. 10 (2008) 534"
_FANG = "Fang et al., J. Non-Cryst. Solids 321 (2003) 120"
_WANG = "Wang et al., Scripta Mater. 94 (2015) 28"
_SINGH = "Singh et al., Intermetallics 53 (2014) 112"
_MIEDEMA = "Miedema pair enthalpies: Takeuchi and Inoue, Mater. Trans. 46 (2005) 2817"
GUO_AND_LIU = "Guo and Liu, Prog. Nat. Sci. Mater. Int. 21 (2011) 433"
YANG_AND_ZHANG = "Yang and Zhang, Mater. Chem. Phys. 132 (2012) 233"

_GAMMA = "ω(rmin)/ω(rmax), ω(r) = 1 − √(1 − r̄²/(r + r̄)²)"
_ETA = "Σ cᵢmᵢ/(1 + 0.5|cᵢmᵢ|), mᵢ = 2(Gᵢ − G)/(Gᵢ + G)"

DESCRIPTORS = frozendict(
    (row[0], Quantity(*row))
    for row in [
        ("Tm", "Mean melting point", "K", "Tm", "Σ cᵢ Tm,ᵢ", _MIXTURES),
        ("VEC", "Valence electron concentration", "", "VEC", "Σ cᵢ VECᵢ", GUO_AND_LIU),
        ("e_a", "Outer s and p electrons per atom", "", "e/a", "Σ cᵢ (e/a)ᵢ", _FILM_PAPER),
        ("E", "Mean Young's modulus", "GPa", "E", "Σ cᵢ Eᵢ", _MIXTURES),
        ("G", "Mean shear modulus", "GPa", "G", "Σ cᵢ Gᵢ", _MIXTURES),
        ("Ec", "Mean cohesive energy", "eV", "Ec", "Σ cᵢ Ec,ᵢ", _MIXTURES),
        ("delta_r", "Atomic size mismatch", "%", "δr", "100 √(Σ cᵢ (1 − rᵢ/r̄)²)", _ZHANG),
        ("delta_G", "Shear modulus mismatch", "", "δG", "√(Σ cᵢ (1 − Gᵢ/G)²)", _FILM_PAPER),
        ("delta_chi", "Electronegativity difference", "", "Δχ", "√(Σ cᵢ (χᵢ − χ̄)²)", _FANG),
        ("gamma", "Atomic packing mismatch", "", "γ", _GAMMA, _WANG),
        ("dH_mix", "Mixing enthalpy", "kJ/mol", "ΔHmix", "4 Σ cᵢ cⱼ Hᵢⱼ over i < j", _MIEDEMA),
        ("dS_mix", "Mixing entropy", "J/(mol K)", "ΔSmix", "−R Σ cᵢ ln cᵢ", _ZHANG),
        ("dG_mix", "Mixing free energy at Tm", "kJ/mol", "ΔGmix", "ΔHmix − Tm ΔSmix", _FILM_PAPER),
        ("Omega", "Entropy-to-enthalpy ratio", "", "Ω", "Tm ΔSmix/|ΔHmix|", YANG_AND_ZHANG),
        ("Lambda", "Entropy-to-misfit ratio", "J/(mol K)", "Λ", "ΔSmix/δr², δr in %", _SINGH),
        ("eta", "Modulus mismatch parameter", "", "η", _ETA, _FILM_PAPER),
        ("mu", "Lattice distortion energy", "GPa", "μ", "0.5 E δr/100", _FILM_PAPER),
        ("A", "Strengthening term", "GPa", "A", "G (δr/100)(1 + ν)/(1 − ν)", _WITH_POISSON),
        ("F", "Peierls–Nabarro factor", "GPa", "F", "2G/(1 − ν)", _WITH_POISSON),
        ("w", "Work function to the sixth", "eV⁶", "w", "(Σ cᵢ φᵢ)⁶", _FILM_PAPER),
        ("density", "Density", "g/cm³", "ρ", "Σ cᵢ Mᵢ/Σ cᵢ Vᵢ", _MIXTURES),
    ]
)
FILM_PAPER_DESCRIPTORS = tuple(key for key in DESCRIPTORS if key != "density")
STRENGTH_PAPER_DESCRIPTORS = ("density", "VEC", "delta_r", "delta_chi", "dS_mix", "dH_mix")

# The film paper's formulas where they differ. ΔGmix and Ω use the selected form of ΔHmix.
PRINTED_FORMULA_LABELS = frozendict(
    gamma="ω(rmin)/(1 − √(((rmax + r̄)² − r̄²)/(rmin + r̄)²))",
    dH_mix="Σ cᵢ cⱼ Hᵢⱼ over i ≠ j",
    Lambda="ΔSmix/δr, δr in %",
    eta="Σ cᵢmᵢ/Σ cᵢ(1 + 0.5|mᵢ|)",
    A="G (δr/100)(1 + μ)/(1 − μ)",
    F="2G/(1 − μ)",
)
RADIUS_TABLES: frozendict[RadiusTable, Quantity] = frozendict(
    (radii, ELEMENT_PROPERTIES[f"radius_{radii}"]) for radii in get_args(RadiusTable)
)


def describe(
    alloys: Alloys,
    keys: Iterable[str] | None = None,
    form: DescriptorForm = "standard",
    *,
    bounded: bool = False,
    radii: RadiusTable = "goldschmidt",
    printed_keys: Collection[str] = (),
) -> dict[str, FloatArray]:
    """Return each descriptor in `keys`, with one value per alloy and NaN for missing element data.

    Args:
        alloys: The compositions to describe.
        keys: Keys of `DESCRIPTORS`, or None for all.
        form: 'standard', or 'printed' for the film paper's formulas.
        bounded: Whether to return finite, continuous model inputs. Otherwise Ω and Λ are infinite
            where their divisor is zero, and NaN for a pure element.
        radii: The table of atomic radii, a key of `RADIUS_TABLES`.
        printed_keys: Descriptors to compute in printed form when `form` is 'standard'.
    """
    keys = tuple(DESCRIPTORS if keys is None else keys)
    _validate_choices("descriptor", keys, DESCRIPTORS)
    _validate_choices("form", [form], get_args(DescriptorForm))
    _validate_choices("radius table", [radii], RADIUS_TABLES)
    _validate_choices("descriptor with a printed form", printed_keys, PRINTED_FORMULAS)
    overrides = {
        key: PRINTED_FORMULAS[key]
        for key in (PRINTED_FORMULAS if form == "printed" else printed_keys)
    }
    return evaluate_formulas(
        alloys, {**STANDARD_FORMULAS, **overrides}, keys, radii=radii, bounded=bounded
    )


def find_available_descriptors(
    elements: Sequence[str], *, radii: RadiusTable = "goldschmidt"
) -> tuple[str, ...]:
    """Return the keys of the descriptors that are defined for every alloy of `elements`."""
    if METALS.isdisjoint(elements):
        return ()
    equiatomic_alloy = Alloys.from_amounts([dict.fromkeys(elements, 1.0)])
    values = describe(equiatomic_alloy, bounded=True, radii=radii)
    return tuple(key for key, value in values.items() if np.isfinite(value[0]))


def find_excluded_elements(elements: Sequence[str]) -> tuple[str, ...]:
    """Return the `elements` that descriptors ignore: interstitials and those without data."""
    return tuple(element for element in elements if element not in METALS)


def build_descriptor_notes(
    elements: Sequence[str], *, radii: RadiusTable = "goldschmidt"
) -> list[str]:
    """Return messages that name the excluded `elements` and the unavailable descriptors."""
    notes = []
    if excluded_elements := find_excluded_elements(elements):
        notes.append(
            f"Descriptors leave out {', '.join(excluded_elements)} and describe the other elements."
        )
    available_keys = find_available_descriptors(elements, radii=radii)
    if missing_symbols := [q.symbol for key, q in DESCRIPTORS.items() if key not in available_keys]:
        notes.append(
            f"The element tables cannot give {', '.join(missing_symbols)} for every alloy here."
        )
    return notes


def _validate_choices(kind: str, values: Iterable[str], choices: Collection[str]) -> None:
    for choice in values:
        if choice not in choices:
            raise HeaError(f"'{choice}' is not a {kind}. Choose from {', '.join(choices)}.")
