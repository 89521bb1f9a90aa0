"""The distance between compositions: the at% of atoms that must be substituted.

Mo25Nb25Ta25W25 and Mo30Nb20Ta25W25 are 5 at% apart. Support levels, candidate spacing and all
displayed distances use this metric.
"""

import numpy as np
from scipy.spatial.distance import cdist

from hea_core.arrays import FloatArray

# Atomic fractions times this are coordinates whose Manhattan distance is in at%.
AT_PERCENT_SCALE = 50.0
# Grid points fall exactly on round distances.
DISTANCE_TOLERANCE = 1e-6


def compute_distances(fractions: FloatArray, other_fractions: FloatArray) -> FloatArray:
    """Return the matrix of distances in at%, for atomic fractions over the same elements."""
    return AT_PERCENT_SCALE * cdist(fractions, other_fractions, "cityblock")


def encode_systems(fractions: FloatArray) -> np.ndarray:
    """Return each row's set of elements as one comparable value."""
    bits = np.ascontiguousarray(np.packbits(fractions > 0, axis=1))
    return bits.view(f"S{bits.shape[1]}").ravel()
