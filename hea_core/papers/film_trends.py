"""The sign of the effect on hardness of the film paper's descriptors and elements."""

import numpy as np

from hea_core.arrays import FloatArray
from hea_core.chemistry.alloys import Alloys
from hea_core.chemistry.descriptors import DESCRIPTORS
from hea_core.datasets.dataset import Samples
from hea_core.explain import effects
from hea_core.explain.explanation import Explanation
from hea_core.explain.values import explain
from hea_core.models.model import Model
from hea_core.models.published_recipes import FILM_PAPER_FEATURES
from hea_core.papers import film_sensitivity
from hea_core.papers.findings import Finding, FindingRow, FindingValue, PaperSection
from hea_core.papers.pipelines import build_default_study
from hea_core.papers.published_results import FILM_PAPER
from hea_core.progress import Progress
from hea_core.quantities import Quantity
from hea_core.selection.correlation import compute_pearson_matrix
from hea_core.study import Study

PUBLISHED = FILM_PAPER["signs"]
CORRELATION = Quantity("r", "r with measured hardness")
STEP_AT_PERCENT = effects.DEFAULT_SWAP_AT_PERCENT


def reproduce_shap_signs(study: Study, progress: Progress) -> PaperSection:
    explanation = explain(study.model)
    default = explain(build_default_study(study).model, progress)
    variants = film_sensitivity.evaluate_variants(study.dataset, study.recipe).values()
    quantity = Quantity("shap", "Signed mean |SHAP|", explanation.target.unit)
    rows = []
    for key in FILM_PAPER_FEATURES:
        sign = PUBLISHED["features"][key]
        finding = Finding(
            quantity,
            FindingValue(text=_describe_direction(sign)),
            _compute_signed_importance(explanation, key),
            _compute_signed_importance(default, key),
            decimals=2,
        )
        match_count = sum(variant.signs[key] == sign for variant in variants)
        reason = _explain_sign(explanation, key, study.dataset.target, match_count, len(variants))
        name = f"{DESCRIPTORS[key].name}, {DESCRIPTORS[key].symbol}"
        rows.append(FindingRow(name, (finding,), "" if finding.is_reproduced else reason))
    r = np.abs(np.triu(compute_pearson_matrix(explanation.inputs), 1))
    return PaperSection(
        "SHAP signs",
        PUBLISHED["source"],
        "The sign says whether more of the descriptor raises the prediction. The three are "
        f"correlated (|r| up to {r.max():.2f}), so a sign alone is no evidence of a mechanism.",
        tuple(rows),
        explanation=explanation,
    )


def _explain_sign(
    explanation: Explanation, key: str, measured: FloatArray, match_count: int, variant_count: int
) -> str:
    if match_count:
        counts = f"{match_count} of {variant_count}"
        return f"The sign depends on the tables: {counts} variants have the paper's."
    values = explanation.inputs[:, explanation.get_column_index(key)]
    r = compute_pearson_matrix(np.column_stack([values, measured[explanation.rows]]))[0, 1]
    return (
        f"None of {variant_count} variants has the paper's sign. With our element tables, its "
        f"correlation with measured hardness is {_format_signed(r)}."
    )


def reproduce_element_trends(study: Study, progress: Progress) -> PaperSection:
    dataset, default = study.dataset, build_default_study(study).model
    elements, unit = dataset.alloys.elements, dataset.quantity.unit
    composition = dict(zip(elements, dataset.alloys.fractions.mean(axis=0).tolist(), strict=True))
    r = compute_pearson_matrix(np.column_stack([dataset.alloys.fractions, dataset.target]))[-1, :-1]
    correlations = dict(zip(elements, r.tolist(), strict=True))
    rows = []
    for element in dict.fromkeys([*PUBLISHED["elements"], *elements]):
        sign = PUBLISHED["elements"].get(element)
        trend = Finding(
            Quantity("change", f"Change for {STEP_AT_PERCENT:g} at% more", unit),
            FindingValue(text=_describe_direction(sign) if sign else ""),
            _build_change_value(_predict_change(study.model, composition, element)),
            _build_change_value(_predict_change(default, composition, element)),
            decimals=2,
        )
        r_value = FindingValue(correlations[element])
        correlation = Finding(CORRELATION, reproduced=r_value, decimals=2)
        reasons = []
        if trend.is_reproduced is False:
            reasons.append(_describe_substitutions(study.model, composition, element))
        if trend.reproduced.text != trend.default.text:
            reasons.append("The two models disagree, so these films do not settle it.")
        rows.append(FindingRow(element, (trend, correlation), " ".join(reasons)))
    return PaperSection(
        "Element trends",
        PUBLISHED["source"],
        "From the mean film, with the other three elements kept in proportion. In these films the "
        "elements change together, so trust a sign only where both models and r share it.",
        tuple(rows),
    )


def _describe_direction(change: float) -> str:
    return "hardens" if change > 0 else "softens"


def _format_signed(number: float) -> str:
    return f"{number:+.2f}".replace("-", "−")


def _build_change_value(change: float) -> FindingValue:
    return FindingValue(change, _describe_direction(change))


def _compute_signed_importance(explanation: Explanation, key: str) -> FindingValue:
    if key not in (feature.key for feature in explanation.features):
        return FindingValue(text="not an input")
    column = explanation.get_column_index(key)
    covariance = np.cov(explanation.inputs[:, column], explanation.values[:, column])[0, 1]
    return _build_change_value(float(np.sign(covariance) * explanation.importance[column]))


def _predict_change(model: Model, composition: effects.Composition, element: str) -> float:
    step = STEP_AT_PERCENT / 100
    scale = 1 - step / (1 - composition[element])
    enriched = {e: x + step if e == element else x * scale for e, x in composition.items()}
    before, after = model.predict_mean(Samples(Alloys.from_amounts([composition, enriched])))
    return float(after - before)


def _describe_substitutions(model: Model, composition: effects.Composition, element: str) -> str:
    """Describe the predicted change when `element` replaces each other element."""
    swaps = effects.swaps(model, composition, at_percent=STEP_AT_PERCENT)
    swaps = swaps[swaps["add"] == element]
    unit = model.dataset.quantity.unit
    parts = [
        f"{_format_signed(change)} {unit} in place of {replaced}"
        + (" (outside the data)" if support == "outside" else "")
        for replaced, change, support in swaps[["remove", "change", "support"]].to_numpy()
    ]
    is_mixed = swaps["change"].min() < 0 < swaps["change"].max()
    prefix = "It depends on what it replaces" if is_mixed else "It does so whatever it replaces"
    return f"{prefix}: {', '.join(parts)}."
