"""Display settings and text formatting shared by the panels of the Explain page."""

from dataclasses import dataclass

from hea_core.explain.explanation import Explanation
from hea_core.explain.groups import MAX_NAMED_MEMBERS, FeatureGroup, grouped
from hea_core.figures.explain_layout import DEFAULT_MAX_FEATURES
from hea_core.models.model import Model
from hea_core.ui.binding import set_setting
from hea_core.ui.text import escape_markdown

TAB_KEY = "explain-tab"
ONE_ALLOY_TAB = "One alloy"
SOURCE_KEY = "explain-source"
SLIDER_SOURCE = "On the sliders"


@dataclass(frozen=True, eq=False)
class ExplanationView:
    """A model and the user's settings for displaying its features."""

    model: Model
    groups: tuple[FeatureGroup, ...]
    is_grouped: bool
    shows_all_features: bool

    @property
    def max_features(self) -> int | None:
        return None if self.shows_all_features else DEFAULT_MAX_FEATURES

    def apply_grouping(self, explanation: Explanation) -> Explanation:
        return grouped(explanation, self.groups) if self.is_grouped else explanation


def select_slider_alloy() -> None:
    """Make the Explain page open on the alloy of the Explore page's sliders."""
    set_setting(TAB_KEY, ONE_ALLOY_TAB)
    set_setting(SOURCE_KEY, SLIDER_SOURCE)


def describe_method(explanation: Explanation) -> str:
    """Return a sentence that states the SHAP method and its estimated error."""
    if not explanation.error:
        return f"{explanation.method}."
    error = f"{float(f'{explanation.error:.2g}'):g} {explanation.target.unit}".strip()
    return f"{explanation.method}; a value is typically within {error} of the exact one."


def format_feature_name(explanation: Explanation, column: int) -> str:
    """Return the full name of the feature, or of the group members, at `column` as Markdown."""
    feature = explanation.features[column]
    members = explanation.group_members.get(feature.key, (feature,))
    names = ", ".join(member.name for member in members[:MAX_NAMED_MEMBERS])
    omitted_count = len(members) - MAX_NAMED_MEMBERS
    suffix = f" and {omitted_count} more" if omitted_count > 0 else ""
    return f"**{escape_markdown(names)}**{suffix}"
