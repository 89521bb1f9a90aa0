"""Requirements and objectives on properties."""
