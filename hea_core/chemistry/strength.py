"""Yield strength of BCC solid solutions, from the interaction of edge dislocations with solutes.

Maresca and Curtin, Acta Mater. 182 (2020) 235. It is a reference curve: it underestimates above
1000 °C, and is nearly zero where atomic volumes are similar, as in MoW and NbTa.
"""

import numpy as np

from hea_core.arrays import FloatArray
from hea_core.chemistry.alloys import Alloys
from hea_core.chemistry.elements import SYMBOLS, get_element_property
from hea_core.chemistry.mixture import FormulaTable, Mixture, evaluate_formulas
from hea_core.quantities import ZERO_CELSIUS_K

BCC_TABLE_ELEMENTS = tuple(
    np.array(SYMBOLS)[~np.isnan(get_element_property("c11", SYMBOLS))].tolist()
)

LINE_TENSION = 1 / 12
TAYLOR_FACTOR = 3.06
REFERENCE_STRAIN_RATE = 1e4  # 1/s
DEFAULT_STRAIN_RATE = 1e-3  # 1/s

BOLTZMANN_EV = 8.617333262e-5
EV_PER_GPA_CUBIC_ANGSTROM = 1e-21 / 1.602176634e-19
CUBIC_ANGSTROM_PER_CM3_MOL = 1e24 / 6.02214076e23


def _compute_poisson_factor(m: Mixture) -> FloatArray:
    nu = (3 * m["bulk"] - 2 * m["shear"]) / (2 * (3 * m["bulk"] + m["shear"]))
    return (1 + nu) / (1 - nu)


def _compute_barrier(m: Mixture) -> FloatArray:
    energy = 2.00 * LINE_TENSION ** (1 / 3) * m["shear"] * m["b_cubed"] * m["misfit_term"]
    return energy * EV_PER_GPA_CUBIC_ANGSTROM


_COMMON_FORMULAS: FormulaTable = frozendict(
    poisson_factor=_compute_poisson_factor,
    b_cubed=lambda m: 2 * m["volume"] * (3**0.5 / 2) ** 3,
    # q^(2/3) m^(1/3) in the paper. The barrier is proportional to it, the stress to its square.
    misfit_term=lambda m: np.cbrt((m["poisson_factor"] / m["b_cubed"]) ** 2 * m["variance"]),
    tau0=lambda m: 1000 * 0.040 * LINE_TENSION ** (-1 / 3) * m["shear"] * m["misfit_term"] ** 2,
    barrier=_compute_barrier,
)
_PUBLISHED_FORMULAS: FormulaTable = frozendict(
    _COMMON_FORMULAS,
    volume=lambda m: m.compute_mean("bcc_volume"),
    variance=lambda m: m.compute_variance("bcc_volume"),
    shear=lambda m: np.sqrt(
        m.compute_mean("c44") * (m.compute_mean("c11") - m.compute_mean("c12")) / 2
    ),
    bulk=lambda m: (m.compute_mean("c11") + 2 * m.compute_mean("c12")) / 3,
)
_ISOTROPIC_FORMULAS: FormulaTable = frozendict(
    _COMMON_FORMULAS,
    volume=lambda m: m.compute_mean("molar_volume") * CUBIC_ANGSTROM_PER_CM3_MOL,
    variance=lambda m: m.compute_variance("molar_volume") * CUBIC_ANGSTROM_PER_CM3_MOL**2,
    shear=lambda m: m.compute_mean("shear_modulus"),
    bulk=lambda m: m.compute_mean("bulk_modulus"),
)


def maresca_curtin(
    alloys: Alloys, temperature_c: float | FloatArray, *, strain_rate: float = DEFAULT_STRAIN_RATE
) -> FloatArray:
    """Return the yield strength in MPa, or NaN for an element outside `BCC_TABLE_ELEMENTS`.

    Args:
        alloys: The compositions, assumed to be BCC solid solutions.
        temperature_c: The temperature in °C, which is broadcast against `alloys`.
        strain_rate: The strain rate in 1/s.
    """
    is_tabulated = np.isin(alloys.elements, BCC_TABLE_ELEMENTS)
    supported_rows = np.flatnonzero(alloys.fractions[:, ~is_tabulated].sum(axis=1) == 0)
    elements = tuple(element for element in alloys.elements if element in BCC_TABLE_ELEMENTS)
    terms = np.full((2, len(alloys)), np.nan)
    terms[:, supported_rows] = list(
        evaluate_formulas(
            alloys.take(supported_rows).reindex_elements(elements),
            _PUBLISHED_FORMULAS,
            ("tau0", "barrier"),
        ).values()
    )
    tau0, barrier = terms
    x = _compute_activation_ratio(barrier, temperature_c, strain_rate)
    low_temperature_factor = 1 - x ** (2 / 3)
    return (
        TAYLOR_FACTOR
        * tau0
        * np.where(low_temperature_factor >= 0.5, low_temperature_factor, np.exp(-x / 0.55))
    )


def isotropic_terms(alloys: Alloys) -> tuple[FloatArray, FloatArray]:
    """Return the shear flow stress at 0 K (MPa) and the energy barrier (eV), as model inputs.

    Args:
        alloys: Any compositions. The theory is applied to molar volumes and isotropic moduli
            regardless of crystal structure, so the results are finite but are not estimates.
    """
    terms = evaluate_formulas(alloys, _ISOTROPIC_FORMULAS, ("tau0", "barrier"), bounded=True)
    return terms["tau0"], terms["barrier"]


def thermal_yield(
    tau0: FloatArray,
    barrier: FloatArray,
    temperature_c: float | FloatArray,
    *,
    strain_rate: float = DEFAULT_STRAIN_RATE,
) -> FloatArray:
    """Return the yield strength in MPa by the form that is continuous in temperature.

    Args:
        tau0: The shear flow stress at 0 K in MPa, from `isotropic_terms`.
        barrier: The energy barrier in eV, from `isotropic_terms`.
        temperature_c: The temperature in °C, which is broadcast against `tau0`.
        strain_rate: The strain rate in 1/s.
    """
    x = _compute_activation_ratio(barrier, temperature_c, strain_rate)
    return TAYLOR_FACTOR * tau0 * np.exp(-(x**0.91) / 0.55)


def _compute_activation_ratio(
    barrier: FloatArray, temperature_c: float | FloatArray, strain_rate: float
) -> FloatArray:
    kelvin = np.maximum(np.add(temperature_c, ZERO_CELSIUS_K), 0)
    thermal_energy = BOLTZMANN_EV * kelvin * np.log(REFERENCE_STRAIN_RATE / strain_rate)
    # Zero misfit gives a zero barrier and zero strength; avoid dividing by it.
    return thermal_energy / np.maximum(barrier, 1e-30)
