"""Descriptor formulas, in standard form and as printed in the film paper.

Bounded values are continuous over the whole simplex. They equal the unbounded values except within
the margins below, which match the resolution of the element tables.
"""

import numpy as np

from hea_core.arrays import FloatArray
from hea_core.chemistry.mixture import FormulaTable, Mixture

GAS_CONSTANT = 8.314462618  # J/(mol K)

ENTHALPY_FLOOR = 1.0  # kJ/mol, minimum divisor of Ω: pair enthalpies are integers.
MISFIT_FLOOR = 1.0  # %, minimum δr in Λ: most radii have a resolution of 1 pm, or 0.7%.
GAMMA_RAMP_END = 0.02  # An element's weight in γ rises linearly up to this fraction.
# The printed A, F and γ have poles that the standard forms lack.
PRINTED_MU_MARGIN = 0.25
PRINTED_ANGLE_MARGIN = 0.02

ENTHALPY_TOLERANCE = 1e-12  # kJ/mol
_LOG_FLOOR = np.finfo(float).tiny


def _compute_entropy(m: Mixture) -> FloatArray:
    # Subtracting from 0.0 avoids a negative zero for a pure element.
    return 0.0 - GAS_CONSTANT * m.compute_weighted_sum(np.log(np.maximum(m.fractions, _LOG_FLOOR)))


def _sum_pair_enthalpies(m: Mixture) -> FloatArray:
    """Return the sum with rounding error set to zero, so that Ω is infinite instead of 1e17."""
    enthalpy = m.sum_pair_enthalpies()
    enthalpy[np.abs(enthalpy) < ENTHALPY_TOLERANCE] = 0.0
    return enthalpy


def _apply_floor(m: Mixture, divisor: FloatArray, floor: float) -> FloatArray:
    return np.maximum(divisor, floor) if m.bounded else divisor


def _compute_reciprocal(m: Mixture, divisor: FloatArray, margin: float) -> FloatArray:
    """Return 1/`divisor`; if bounded, interpolate linearly within `margin` of the pole."""
    return divisor / np.maximum(divisor**2, margin**2) if m.bounded else 1 / divisor


def _compute_radius_offsets(m: Mixture) -> FloatArray:
    """Return rᵢ/r̄ − 1. Absent elements get zero, which is never the minimum or maximum."""
    weights = np.minimum(m.fractions * (1 / GAMMA_RAMP_END), 1) if m.bounded else m.fractions > 0
    return (m.get_column(m.radius_key) * (1 / m["radius"]) - 1) * weights


def _compute_solid_angle(distance_ratio: FloatArray) -> FloatArray:
    return 1 - np.sqrt(1 - 1 / distance_ratio**2)


def _compute_printed_gamma(m: Mixture) -> FloatArray:
    largest_angle = 1 - np.sqrt(m["max_distance_ratio"] ** 2 - 1) / m["min_distance_ratio"]
    return m["min_solid_angle"] * _compute_reciprocal(m, largest_angle, PRINTED_ANGLE_MARGIN)


def _compute_modulus_mismatches(m: Mixture) -> FloatArray:
    moduli = m.get_column("shear_modulus")
    return 2 * (moduli - m["G"]) / (moduli + m["G"])


def _compute_eta(m: Mixture) -> FloatArray:
    terms = m.fractions * _compute_modulus_mismatches(m)
    return (terms / (1 + 0.5 * np.abs(terms))).sum(axis=0)


def _compute_printed_eta(m: Mixture) -> FloatArray:
    mismatches = _compute_modulus_mismatches(m)
    divisor = 1 + 0.5 * m.compute_weighted_sum(np.abs(mismatches))
    return m.compute_weighted_sum(mismatches) / divisor


_SHARED_TERMS: FormulaTable = frozendict(
    radius=lambda m: m.compute_mean(m.radius_key),
    misfit=lambda m: np.sqrt(m.compute_variance(m.radius_key)) / m["radius"],
    radius_offsets=_compute_radius_offsets,
    # (r + r̄)/r̄ for the smallest and the largest atom.
    min_distance_ratio=lambda m: 2 + m["radius_offsets"].min(axis=0),
    max_distance_ratio=lambda m: 2 + m["radius_offsets"].max(axis=0),
    min_solid_angle=lambda m: _compute_solid_angle(m["min_distance_ratio"]),
    nu=lambda m: m.compute_mean("poisson_ratio"),
    entropy_term=lambda m: m["Tm"] * m["dS_mix"] / 1000,
    inverse_one_minus_mu=lambda m: _compute_reciprocal(m, 1 - m["mu"], PRINTED_MU_MARGIN),
)

STANDARD_FORMULAS: FormulaTable = frozendict(
    _SHARED_TERMS,
    Tm=lambda m: m.compute_mean("melting_point"),
    VEC=lambda m: m.compute_mean("valence"),
    e_a=lambda m: m.compute_mean("outer_electrons"),
    E=lambda m: m.compute_mean("youngs_modulus"),
    G=lambda m: m.compute_mean("shear_modulus"),
    Ec=lambda m: m.compute_mean("cohesive_energy"),
    delta_r=lambda m: 100 * m["misfit"],
    delta_G=lambda m: np.sqrt(m.compute_variance("shear_modulus")) / m["G"],
    delta_chi=lambda m: np.sqrt(m.compute_variance("electronegativity")),
    gamma=lambda m: m["min_solid_angle"] / _compute_solid_angle(m["max_distance_ratio"]),
    dH_mix=lambda m: 2 * _sum_pair_enthalpies(m),
    dS_mix=_compute_entropy,
    dG_mix=lambda m: m["dH_mix"] - m["entropy_term"],
    Omega=lambda m: m["entropy_term"] / _apply_floor(m, np.abs(m["dH_mix"]), ENTHALPY_FLOOR),
    Lambda=lambda m: m["dS_mix"] / _apply_floor(m, m["delta_r"], MISFIT_FLOOR) ** 2,
    eta=_compute_eta,
    mu=lambda m: 0.5 * m["E"] * m["misfit"],
    A=lambda m: m["G"] * m["misfit"] * (1 + m["nu"]) / (1 - m["nu"]),
    F=lambda m: 2 * m["G"] / (1 - m["nu"]),
    w=lambda m: np.square(np.square(phi := m.compute_mean("work_function")) * phi),
    density=lambda m: m.compute_mean("mass") / m.compute_mean("molar_volume"),
)

PRINTED_FORMULAS: FormulaTable = frozendict(
    gamma=_compute_printed_gamma,
    dH_mix=_sum_pair_enthalpies,
    Lambda=lambda m: m["dS_mix"] / _apply_floor(m, m["delta_r"], MISFIT_FLOOR),
    eta=_compute_printed_eta,
    A=lambda m: m["G"] * m["misfit"] * (1 + m["mu"]) * m["inverse_one_minus_mu"],
    F=lambda m: 2 * m["G"] * m["inverse_one_minus_mu"],
)
