"""Training, validation and comparison of models, with intervals and support levels."""
