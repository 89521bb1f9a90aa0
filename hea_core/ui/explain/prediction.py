"""Panels for the prediction of one alloy and its SHAP waterfall."""

import streamlit as st

from hea_core.explain.explanation import Explanation, format_sample_names
from hea_core.explain.values import explain_samples
from hea_core.figures.explain_alloy import waterfall
from hea_core.figures.explain_layout import format_signed
from hea_core.models.model import Model
from hea_core.quantities import format_number
from hea_core.ui.explain.alloy_input import ExplainedAlloy
from hea_core.ui.explain.view import ExplanationView, describe_method, format_feature_name
from hea_core.ui.exports import render_chart
from hea_core.ui.jobs import run_job
from hea_core.ui.text import SUPPORT_TEXT_COLOURS, escape_markdown


def render_prediction(model: Model, alloy: ExplainedAlloy) -> None:
    target, samples = model.dataset.quantity, alloy.samples
    prediction = model.predict(samples)
    support = prediction.get_support_names()[0]
    name = format_sample_names(samples, model.dataset.condition_quantities)[0]
    value = escape_markdown(target.format_value(prediction.value[0]))
    lower, upper = format_number(prediction.lower[0]), target.format_value(prediction.upper[0])
    detail = f"90% interval {lower} to {upper}"
    if alloy.measured_value is not None:
        detail += f"; measured {target.format_value(alloy.measured_value)}, and used in training"
    st.markdown(
        f"**{escape_markdown(name)}**: predicted **{value}** "
        f"({escape_markdown(detail)}) :{SUPPORT_TEXT_COLOURS[support]}-badge[{support} the data]"
    )
    if support == "outside":
        st.warning(
            f"{escape_markdown(model.support_reason(samples))} "
            "What follows explains a guess of the model, not something that the data shows."
        )


def render_waterfall(view: ExplanationView, alloy: ExplainedAlloy) -> None:
    model = view.model
    st.subheader("Why this prediction", anchor=False)
    explanation = run_job(
        "waterfall",
        (model.dataset, model.recipe, alloy),
        lambda progress: explain_samples(model, alloy.samples, progress),
        label="SHAP",
    )
    if explanation:
        explanation = view.apply_grouping(explanation)
        st.markdown(_describe_largest_contributions(explanation))
        figure = waterfall(explanation, max_features=view.max_features)
        render_chart(figure, "waterfall", explanation.build_table)
        st.caption(escape_markdown(describe_method(explanation)))


def _describe_largest_contributions(explanation: Explanation) -> str:
    values, unit = explanation.values[0], explanation.target.unit
    extremes = (("Raised", 1, int(values.argmax())), ("Lowered", -1, int(values.argmin())))
    return "  \n".join(
        f"{verb} most by {format_feature_name(explanation, column)}: "
        f"{escape_markdown(format_signed(values[column], unit))}."
        for verb, sign, column in extremes
        if sign * values[column] > 0
    )
