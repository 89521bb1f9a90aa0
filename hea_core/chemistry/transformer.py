"""The descriptors as a step in a scikit-learn pipeline."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from hea_core.arrays import FloatArray
from hea_core.chemistry.alloys import Alloys, Basis
from hea_core.chemistry.basis import convert_weights_to_alloys
from hea_core.chemistry.descriptors import DescriptorForm, describe, find_available_descriptors
from hea_core.chemistry.elements import ELEMENT_NAMES
from hea_core.chemistry.formula import parse_formulas
from hea_core.chemistry.formula_normalization import FormulaSyntaxError
from hea_core.chemistry.formula_stoichiometry import validate_amounts
from hea_core.chemistry.mixture import RadiusTable
from hea_core.errors import AmbiguousBasisError, FormulaError, HeaError


class DescriptorTransformer(TransformerMixin, BaseEstimator):
    """A transformer from compositions to one finite column per descriptor.

    Args:
        keys: Descriptor keys, or None for all that are defined for the elements seen by `fit`.
        basis: 'at' or 'wt'. It is required for element columns and dash names.
        form: 'standard', or 'printed' for the film paper's formulas.
        radii: The table of atomic radii: 'goldschmidt', 'lattice', 'miracle' or 'slater'.
    """

    def __init__(
        self,
        keys: Sequence[str] | None = None,
        *,
        basis: Basis | None = None,
        form: DescriptorForm = "standard",
        radii: RadiusTable = "goldschmidt",
    ) -> None:
        self.keys = keys
        self.basis = basis
        self.form = form
        self.radii = radii

    def fit(self, X: Any, y: object = None) -> Self:
        """Determine the output descriptors.

        Args:
            X: One column of formulas, or a DataFrame with a column of amounts per element symbol.
            y: Ignored.
        """
        alloys = self._parse_alloys(X)
        elements = alloys.get_present_elements()
        available_keys = find_available_descriptors(elements, radii=self.radii)
        keys = available_keys if self.keys is None else self.keys
        if not len(keys):
            raise HeaError("No descriptor to compute: `keys` is empty or `X` has no known metal.")
        self.keys_ = tuple(describe(alloys.take(slice(0)), keys, self.form, radii=self.radii))
        self.n_features_in_ = np.shape(X)[1] if np.ndim(X) == 2 else 1
        return self

    def transform(self, X: Any) -> FloatArray:
        """Return the bounded descriptors of `X`, which has one of the forms that `fit` accepts."""
        check_is_fitted(self)
        alloys = self._parse_alloys(X)
        values = describe(alloys, self.keys_, self.form, bounded=True, radii=self.radii)
        matrix = np.column_stack(list(values.values()))
        if len(missing_cells := np.argwhere(np.isnan(matrix))):
            row, column = missing_cells[0]
            raise HeaError(
                f"The element tables cannot give {self.keys_[column]} for "
                f"{alloys.take(slice(row, row + 1)).formulas()[0]}. Leave it out of `keys`."
            )
        return matrix

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array(self.keys_, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        return tags

    def _parse_alloys(self, X: Any) -> Alloys:
        if self.basis not in (None, "at", "wt"):
            raise HeaError(f"`basis` must be 'at' or 'wt', not {self.basis!r}.")
        if isinstance(X, pd.DataFrame) and any(column in ELEMENT_NAMES for column in X.columns):
            return _parse_element_columns(X, self.basis)
        texts = np.asarray(X, dtype=object)
        if texts.ndim == 0 or texts.size != len(texts):
            raise HeaError("`X` must be one column of formulas or a DataFrame of element columns.")
        for row, text in enumerate(texts.flat):
            if not isinstance(text, str):
                raise FormulaError(f"Row {row} contains {text!r}, which is not a formula.", row=row)
        return parse_formulas(texts.flat, self.basis)


def _parse_element_columns(table: pd.DataFrame, basis: Basis | None) -> Alloys:
    if invalid_columns := [str(column) for column in table.columns if column not in ELEMENT_NAMES]:
        raise HeaError(f"Columns of `X` are not element symbols: {', '.join(invalid_columns)}.")
    if basis is None:
        raise AmbiguousBasisError("Element columns may be at% or wt%: set `basis` to 'at' or 'wt'.")
    amounts = table.to_numpy(dtype=float, na_value=0.0)
    totals = amounts.sum(axis=1)
    for row in np.flatnonzero((amounts < 0).any(axis=1) | ~np.isfinite(totals) | (totals == 0)):
        raise FormulaError(
            f"Row {row} needs finite amounts, none negative and one above zero.", row=int(row)
        )
    for row in np.flatnonzero(~np.isclose(totals, 100) & ~np.isclose(totals, 1)):
        try:
            validate_amounts(amounts[row].tolist())
        except FormulaSyntaxError as error:
            raise FormulaError(f"Row {row} {error}.", row=int(row)) from None
    if basis == "wt":
        return convert_weights_to_alloys(tuple(table.columns), amounts)
    return Alloys(tuple(table.columns), amounts / totals[:, None])
