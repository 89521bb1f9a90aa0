"""Progress callbacks and cancellation for long computations."""

from typing import Protocol


class CancelledError(Exception):
    """Raised by a progress callback to cancel the computation that called it."""


class Progress(Protocol):
    def __call__(self, fraction: float, message: str, partial: object = None) -> None:
        """Report the completed `fraction`, from 0 to 1, and any `partial` result."""


def ignore_progress(fraction: float, message: str, partial: object = None) -> None:
    """Do nothing. This is the default progress callback."""


def scale_progress(
    progress: Progress, start: float, end: float, label: str = "", partial_result: object = None
) -> Progress:
    """Map a stage onto `start` to `end` of `progress`, adding `label` and `partial_result`."""

    def report_stage(fraction: float, message: str, partial: object = None) -> None:
        text = ", ".join(filter(None, (label, message)))
        progress(start + fraction * (end - start), text, partial_result)

    return report_stage
