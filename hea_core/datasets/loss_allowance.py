"""Whether a weigh-out can allow for melting losses, and the text that says so."""

import math

import numpy as np

from hea_core.datasets.dataset import Dataset
from hea_core.datasets.element_losses import ElementLoss, MeltingLosses, estimate_losses
from hea_core.errors import SearchError


def describe_unavailable_allowance(dataset: Dataset) -> str | None:
    """Return the reason that a weigh-out cannot allow for losses, or None if it can."""
    if dataset.measured_fractions is None:
        return "the table does not have both a nominal and a measured composition"
    if dataset.composition_kind != "measured":
        return "the model is trained on nominal compositions, so its predictions include the losses"
    if np.isnan(dataset.measured_fractions).any(axis=1).mean() >= 0.5:
        return "at least half of the rows have no measured composition beside the nominal one"
    if (losses := estimate_losses(dataset)) is None:
        return "too few melts were analysed"
    if not losses.get_significant_losses():
        return "no loss is distinguishable from the scatter of the analyses"
    return None


def require_allowance(dataset: Dataset) -> None:
    """Raise SearchError if a weigh-out for `dataset` cannot allow for losses."""
    if reason := describe_unavailable_allowance(dataset):
        is_nominal = dataset.composition_kind == "nominal"
        raise SearchError(
            f"The weigh-out cannot allow for losses: {reason}.",
            options=("--composition measured",) if is_nominal else (),
        )


def get_applied_losses(dataset: Dataset, allow_for_losses: bool) -> MeltingLosses | None:
    """Return the losses that a weigh-out allows for, or None if it allows for none."""
    is_applied = allow_for_losses and describe_unavailable_allowance(dataset) is None
    return estimate_losses(dataset) if is_applied else None


def describe_allowance(dataset: Dataset, allow_for_losses: bool) -> str:
    """Return text such as 'applied: Ti 14%, V 12%' or 'not applied'."""
    if losses := get_applied_losses(dataset, allow_for_losses):
        return f"applied: {format_losses(losses)}"
    reason = describe_unavailable_allowance(dataset)
    return f"not applied: {reason}" if reason else "not applied"


def format_losses(losses: MeltingLosses) -> str:
    """Return the significant losses, such as 'Ti 14.2%, V 12.0%'."""
    return ", ".join(f"{e} {loss:.1%}" for e, loss in losses.get_significant_losses().items())


def build_loss_columns(losses: MeltingLosses) -> dict[str, list[str]]:
    """Return a table of `losses` for display, the significant ones first."""
    items = sorted(losses.elements, key=lambda x: (not x.is_significant, -np.nan_to_num(x.loss)))
    return {
        "Element": [item.element for item in items],
        "Loss (% of its mass)": [_format_percent(item.loss) for item in items],
        "Standard error (%)": [_format_percent(item.standard_error) for item in items],
        "SD between melts (%)": [_format_percent(item.scatter) for item in items],
        "Analyses": [f"{item.analysis_count:,}" for item in items],
        "Finding": list(map(_describe_finding, items)),
    }


def _describe_finding(item: ElementLoss) -> str:
    if math.isnan(item.loss):
        return "Too few analyses"
    return "Lost in melting" if item.is_significant else "Not distinguishable from scatter"


def _format_percent(fraction: float) -> str:
    return "" if math.isnan(fraction) else f"{100 * fraction:z.1f}".replace("-", "−")
