import numpy as np
import pandas as pd
import pytest

from hea_core import Study

STRENGTH, STRAIN = "Yield strength (MPa)", "Compressive strain (%)"


@pytest.fixture(scope="session")
def study():
    """Synthetic alloys in which W adds strength and Nb adds strain, at two temperatures."""
    generator = np.random.default_rng(3)
    fractions = generator.dirichlet([1.5] * 4, 120)
    temperatures = np.tile([25.0, 800.0], 60)
    _, nb, _, w = fractions.T
    frame = pd.DataFrame(100 * fractions, columns=["Mo (at%)", "Nb (at%)", "Ta (at%)", "W (at%)"])
    frame["Test temperature (°C)"] = temperatures
    frame[STRENGTH] = 1000 + 900 * w - 0.5 * temperatures + generator.normal(0, 20, 120)
    frame[STRAIN] = 5 + 40 * nb + 0.02 * temperatures + generator.normal(0, 1, 120)
    return Study.open(frame, target=STRENGTH)
