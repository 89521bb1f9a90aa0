"""Parsing of the text of one cell or header."""
