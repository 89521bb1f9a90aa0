"""The warnings and errors with which the Python interface reports on a result."""

import warnings

from hea_core.errors import SearchError
from hea_core.paths import PACKAGE_DIRECTORY
lazy from hea_core.design.pareto import ParetoFront
lazy from hea_core.design.ranking import Ranking


def validate_result[R: (Ranking, ParetoFront)](result: R) -> R:
    """Return `result` after issuing its warning. Raise if it is empty or ignored a choice."""
    candidates = result.candidates
    if candidates.ignored_choices or not len(candidates):
        raise SearchError(
            " ".join(candidates.ignored_choices) or result.statistics.describe_infeasibility()
        )
    issue_warnings(candidates.warning)
    return result


def issue_warnings(*messages: str | None) -> None:
    for message in filter(None, messages):
        warnings.warn(message, skip_file_prefixes=(str(PACKAGE_DIRECTORY),))
