"""Column labels and number formats for the tables of the Models page."""

from dataclasses import replace
from typing import Any

import streamlit as st

from hea_core.quantities import Quantity, format_number


def build_quantity_column(name: str, quantity: Quantity, typical_error: float) -> Any:
    """Return a number column whose decimals give `typical_error` three significant figures."""
    decimals = len(format_number(typical_error).partition(".")[2])
    return st.column_config.NumberColumn(quantity.append_unit(name), format=f"%.{decimals}f")


def build_leaderboard_columns(quantity: Quantity, typical_error: float) -> dict[str, Any]:
    number_column = st.column_config.NumberColumn
    deviation_column = build_quantity_column("±", replace(quantity, unit=""), typical_error)
    return {
        "name": st.column_config.TextColumn("Model", pinned=True),
        "rank": "Rank",
        "r2": number_column("R²", format="%.3f"),
        "r2_sd": number_column("±", format="%.2f"),
        "rmse": build_quantity_column("RMSE", quantity, typical_error),
        "rmse_sd": deviation_column,
        "mae": build_quantity_column("MAE", quantity, typical_error),
        "mae_sd": deviation_column,
        "r2_without_suspects": number_column("R² without suspects", format="%.3f"),
        "rmse_without_suspects": build_quantity_column(
            "RMSE without suspects", quantity, typical_error
        ),
        "random_r2": number_column("R² random rows", format="%.3f"),
        "random_rmse": build_quantity_column("RMSE random", quantity, typical_error),
        "final_r2": number_column(
            "R² hold-out",
            format="%.3f",
            help="Against the variance of the hold-out alone. Where that is small, go by the RMSE.",
        ),
        "final_rmse": build_quantity_column("RMSE hold-out", quantity, typical_error),
        "training_r2": number_column(
            "R² training", format="%.3f", help="On rows that the model saw."
        ),
        "seconds": number_column(
            "Time (s)", format="%.3f", help="To tune and fit once, on one core."
        ),
        "note": "Note",
        "parameters": "Parameters",
    }
