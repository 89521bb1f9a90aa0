"""Conversion of file content to a table of text columns with headers."""
