"""Cross-validated scores as findings, and descriptions of their differences from a paper's."""

from collections.abc import Mapping, Sequence

from hea_core.models.splits import SPLIT_NAMES
from hea_core.models.validation import ValidationResult
from hea_core.papers.findings import Finding, FindingValue
from hea_core.quantities import Quantity

# Agreement tolerances. Neither paper specifies its folds, so no score can be matched exactly.
R2_TOLERANCE = 0.02
ERROR_TOLERANCE = 0.05  # A fraction of the published error.

METRICS = frozendict(r2="R²", rmse="RMSE", mae="MAE")
R2_AND_RMSE = ("r2", "rmse")
RANK = Quantity("rank", "Place")


def build_score_finding(
    metric: str, unit: str, published: float | None, reproduced: float | None, default: float | None
) -> Finding:
    values = FindingValue(published), FindingValue(reproduced), FindingValue(default)
    if metric == "r2":
        return Finding(Quantity(metric, METRICS[metric]), *values, R2_TOLERANCE, decimals=2)
    tolerance = ERROR_TOLERANCE * (published or 0)
    return Finding(Quantity(metric, METRICS[metric], unit), *values, tolerance)


def build_score_findings(
    unit: str,
    published: Mapping[str, float],
    result: ValidationResult,
    default: ValidationResult,
    metrics: Sequence[str] = tuple(METRICS),
) -> tuple[Finding, ...]:
    scores = {key: (getattr(result, key), getattr(default, key)) for key in metrics}
    return tuple(build_score_finding(key, unit, published.get(key), *scores[key]) for key in scores)


def build_rmse_finding(unit: str, result: ValidationResult, default: ValidationResult) -> Finding:
    """Return the RMSE of `result` under a grouped split, for which the papers give no value."""
    label = f"RMSE, {SPLIT_NAMES[result.split].removeprefix('composition ')}"
    values = FindingValue(), FindingValue(result.rmse), FindingValue(default.rmse)
    return Finding(Quantity("grouped_rmse", label, unit), *values)


def format_relative_change(value: float, reference: float) -> str:
    """Return the change from `reference` to `value` as text, such as '7% higher'."""
    relative_change = value / reference - 1
    if abs(relative_change) < 0.005:
        return "the same"
    return f"{abs(relative_change):.0%} {'higher' if relative_change > 0 else 'lower'}"


def explain_differences(findings: Sequence[Finding], cause: str) -> str:
    """Return text such as 'Our R² is 0.04 lower, RMSE 9% higher: `cause`', or "" if all agree."""
    differences: list[str] = []
    for finding in findings:
        value, published = finding.reproduced.number, finding.published.number
        if finding.is_reproduced is False and value is not None and published is not None:
            absolute = f"{abs(value - published):.2f} {'higher' if value > published else 'lower'}"
            is_r2 = finding.quantity.key == "r2"
            change = absolute if is_r2 else format_relative_change(value, published)
            differences.append(f"{finding.quantity.name} {'' if differences else 'is '}{change}")
    return f"Our {', '.join(differences)}: {cause}" if differences else ""
