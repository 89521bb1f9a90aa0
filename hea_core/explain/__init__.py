"""Model explanations: SHAP values, coefficients and the effects of composition changes."""
