"""Panels of the Explain page."""
