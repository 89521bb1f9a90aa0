"""Whether a model predicts held-out rows better than their mean does."""

from dataclasses import dataclass

import numpy as np

from hea_core.arrays import FloatArray

# Pure noise can score a little above zero by chance.
MIN_USEFUL_R2 = 0.05


@dataclass(frozen=True)
class PredictiveSkill:
    r2: float
    is_better_than_mean: bool

    @classmethod
    def from_residuals(cls, residuals: FloatArray, measured: FloatArray) -> PredictiveSkill:
        """Test whether the squared error is below the mean's by more than one standard error."""
        error_reductions = np.square(measured - measured.mean()) - np.square(residuals)
        r2 = float(error_reductions.mean() / measured.var()) if np.ptp(measured) else 0.0
        standard_error = error_reductions.std(ddof=1) / np.sqrt(len(error_reductions))
        return cls(r2, bool(r2 > MIN_USEFUL_R2 and error_reductions.mean() > standard_error))
