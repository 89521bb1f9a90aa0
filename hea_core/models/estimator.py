"""The default model as a scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from hea_core.arrays import FloatArray
from hea_core.chemistry.alloys import Alloys, Basis
from hea_core.chemistry.elements import SYMBOLS
from hea_core.chemistry.formula import parse_formulas
from hea_core.datasets.conditions import validate_temperature
from hea_core.datasets.dataset import Dataset, Samples
from hea_core.errors import TableError
from hea_core.models.model import train_model
from hea_core.models.parameters import DescriptorForm
from hea_core.models.recipe import Recipe
from hea_core.quantities import PROCESSING, TEMPERATURE, Quantity
from hea_core.tables.dataframes import read_element_frame

FORMULA_COLUMN = "formula"
NAMED_CONDITIONS = frozendict({TEMPERATURE.key: TEMPERATURE, PROCESSING.key: PROCESSING})


class AlloyRegressor(RegressorMixin, BaseEstimator):
    """Predict a property from compositions and conditions, with 90% intervals.

    `X` is a sequence of formulas, or a DataFrame with a `formula` column or one column of amounts
    per element symbol. Every other column is a condition: `temperature` (in °C) enters the
    strength model, and a text column is categorical. After `fit`, `model_` is the `Model`.

    Args:
        basis: Whether element columns and dash names are atomic ("at") or by weight ("wt").
            Plain formulas are always atomic.
        features: The feature keys, or None for the default features.
        form: Whether descriptors use their standard formulas or those printed in the papers.
        random_state: The seed of the calibration folds.
    """

    def __init__(
        self,
        *,
        basis: Basis | None = None,
        features: Sequence[str] | None = None,
        form: DescriptorForm = "standard",
        random_state: int = 0,
    ) -> None:
        self.basis = basis
        self.features = features
        self.form = form
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike, sources: ArrayLike | None = None) -> Self:
        """Train the model and calibrate its intervals.

        Args:
            X: The compositions and conditions.
            y: The measured values.
            sources: Each row's publication or laboratory. Rows of one source share an offset.
        """
        samples = self._parse_samples(X)
        target = column_or_1d(y, dtype=float, warn=True).copy()
        check_consistent_length(samples.alloys.fractions, target, sources)
        if not np.isfinite(target).all():
            raise TableError("y has missing or infinite values: leave those rows out.")
        dataset = Dataset(
            samples,
            target,
            Quantity("target", str(getattr(y, "name", None) or "Target")),
            {key: NAMED_CONDITIONS.get(key, Quantity(key, key)) for key in samples.conditions},
            _to_string_array(pd.Series([""] * len(target) if sources is None else sources)),
            np.arange(len(target)),
        )
        features = None if self.features is None else tuple(self.features)
        recipe = Recipe(features=features, form=self.form, seed=self.random_state)
        self.model_ = train_model(dataset, recipe)
        return self

    def predict(self, X: Any) -> FloatArray:
        samples = self._parse_query(X)
        return self.model_.predict_mean(samples)

    def predict_interval(self, X: Any) -> FloatArray:
        """Return the lower and upper bounds of the 90% interval, as a (rows x 2) array.

        Args:
            X: The compositions and conditions.
        """
        return self.predict_table(X)[["lower", "upper"]].to_numpy()

    def predict_table(self, X: Any) -> pd.DataFrame:
        """Return a table with the columns `prediction`, `lower`, `upper` and `support`.

        Args:
            X: The compositions and conditions.
        """
        samples = self._parse_query(X)
        index = X.index if isinstance(X, pd.DataFrame | pd.Series) else None
        return pd.DataFrame(self.model_.predict(samples).to_columns(), index=index)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = tags.input_tags.allow_nan = True
        return tags

    def _parse_query(self, X: Any) -> Samples:
        check_is_fitted(self)
        samples = self._parse_samples(X)
        fitted_conditions = self.model_.dataset.condition_quantities
        if unknown_keys := [key for key in samples.conditions if key not in fitted_conditions]:
            raise TableError(f"The model was fitted without {', '.join(unknown_keys)}.")
        return samples

    def _parse_samples(self, X: Any) -> Samples:
        if not isinstance(X, pd.DataFrame):
            X = pd.DataFrame({FORMULA_COLUMN: column_or_1d(np.asarray(X, dtype=object))})
        table = X.rename(columns=_normalise_header)
        has_composition = table.columns.isin([FORMULA_COLUMN, *SYMBOLS]).any()
        if not has_composition and X.index.dtype.kind == "O":
            table = table.assign(**{FORMULA_COLUMN: X.index})
        if table.columns.has_duplicates:
            name = table.columns[table.columns.duplicated()][0]
            raise TableError(f"Two columns of X have the same name, {name!r}.")
        elements = [header for header in table if header in SYMBOLS]
        if FORMULA_COLUMN in table:
            alloys = parse_formulas(_to_string_array(table[FORMULA_COLUMN]).tolist(), self.basis)
        else:
            alloys = self._parse_amounts(table[elements])
        keys = [header for header in table if header not in (FORMULA_COLUMN, *elements)]
        return Samples(alloys, {key: _parse_condition(table[key]) for key in keys})

    def _parse_amounts(self, table: pd.DataFrame) -> Alloys:
        if not len(table.columns):
            raise TableError("X needs a column called 'formula', or one for each element symbol.")
        if self.basis not in ("at", "wt"):
            raise TableError("Element columns need basis='at' or basis='wt'.")
        return read_element_frame(table, self.basis)


def _normalise_header(header: object) -> str:
    name = str(header)
    return name.lower() if name.lower() in (FORMULA_COLUMN, *NAMED_CONDITIONS) else name


def _parse_condition(column: pd.Series) -> np.ndarray:
    if column.name != PROCESSING.key and column.dtype.kind in "iuf":
        values = np.array(column.to_numpy(float, na_value=np.nan))
        if column.name == TEMPERATURE.key and len(known_values := values[~np.isnan(values)]):
            validate_temperature(known_values.min(), TEMPERATURE.unit)
            validate_temperature(known_values.max(), TEMPERATURE.unit)
        return values
    if column.name == TEMPERATURE.key:
        raise TableError("The temperature column must hold numbers, in °C.")
    return _to_string_array(column)


def _to_string_array(column: pd.Series) -> np.ndarray:
    return np.array(["" if pd.isna(cell) else str(cell) for cell in column], dtype=object)
