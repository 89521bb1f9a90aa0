"""Hyperparameter tuning: a grid search, then Bayesian optimisation."""
