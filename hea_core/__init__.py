"""Design refractory high-entropy alloys from measurements."""

lazy from hea_core.chemistry.transformer import DescriptorTransformer
lazy from hea_core.design.search import Limit, Objective
lazy from hea_core.errors import HeaError
lazy from hea_core.models.estimator import AlloyRegressor
lazy from hea_core.models.recipe import Recipe
lazy from hea_core.persistence.study_file import load_study, save_study
lazy from hea_core.specifications.goals import Goal
lazy from hea_core.study import Study

__all__ = [
    "AlloyRegressor",
    "DescriptorTransformer",
    "Goal",
    "HeaError",
    "Limit",
    "Objective",
    "Recipe",
    "Study",
    "load_study",
    "save_study",
]
