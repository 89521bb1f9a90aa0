"""Published and reproduced results. Verdicts are computed from the values and never stored."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from hea_core.datasets.dataset import Dataset
from hea_core.explain.explanation import Explanation
from hea_core.models.validation import ValidationResult
from hea_core.quantities import Quantity

AGREES = "agrees"
DIFFERS = "differs"


@dataclass(frozen=True)
class FindingValue:
    """A number, a text such as a list of features, or both."""

    number: float | None = None
    text: str = ""

    def __bool__(self) -> bool:
        return self.number is not None or bool(self.text)


EMPTY_VALUE = FindingValue()


@dataclass(frozen=True)
class Finding:
    quantity: Quantity
    published: FindingValue = EMPTY_VALUE
    reproduced: FindingValue = EMPTY_VALUE  # The result of the paper's pipeline.
    default: FindingValue = EMPTY_VALUE  # The default model, on the same rows and folds.
    tolerance: float = 0.0  # The maximum absolute difference that counts as agreement.
    decimals: int | None = None  # None shows three significant figures.

    @property
    def is_reproduced(self) -> bool | None:
        """Whether the numbers, or else the texts, agree. None if there is nothing to compare."""
        published, reproduced = self.published, self.reproduced
        if published.number is not None and reproduced.number is not None:
            return bool(abs(reproduced.number - published.number) <= self.tolerance)
        return published.text == reproduced.text if published.text and reproduced.text else None


@dataclass(frozen=True)
class FindingRow:
    name: str
    findings: tuple[Finding, ...]
    reason: str = ""

    def __getitem__(self, key: str) -> Finding:
        return {finding.quantity.key: finding for finding in self.findings}[key]

    @property
    def verdict(self) -> str:
        return compute_verdict(self.findings)


@dataclass(frozen=True, eq=False)
class ValidatedModel:
    name: str
    dataset: Dataset
    validation: ValidationResult


@dataclass(frozen=True, eq=False)
class PaperSection:
    title: str
    source: str  # The location of the published values in the paper.
    method: str  # A short description of how the reproduced values were computed.
    rows: tuple[FindingRow, ...]
    # The data for the section's chart.
    validated_models: tuple[ValidatedModel, ...] = ()
    explanation: Explanation | None = None

    def __getitem__(self, name: str) -> FindingRow:
        return {row.name: row for row in self.rows}[name]


def compute_verdict(findings: Iterable[Finding]) -> str:
    """Return `AGREES`, `DIFFERS`, or "" if none of `findings` has values to compare."""
    results = {finding.is_reproduced for finding in findings}
    return DIFFERS if False in results else AGREES if True in results else ""


def findings_table(paper: str, sections: Iterable[PaperSection]) -> pd.DataFrame:
    """Return a DataFrame with one row for each finding.

    Args:
        paper: The value of the `paper` column: 'film' or 'strength'.
        sections: The values of the mapping that `reproduce` returns.
    """
    return pd.DataFrame(
        {
            "paper": paper,
            "section": section.title,
            "item": row.name,
            "figure": finding.quantity.label,
            "published": finding.published.number,
            "ours": finding.reproduced.number,
            "default_model": finding.default.number,
            "verdict": compute_verdict([finding]),
            "reason": row.reason,
            "published_words": finding.published.text,
            "our_words": finding.reproduced.text,
            "default_model_words": finding.default.text,
            "source": section.source if finding.published else "",
        }
        for section in sections
        for row in section.rows
        for finding in row.findings
    ).astype({"published": float, "ours": float, "default_model": float})
