"""Reproduction of the two papers' results with the program's public components."""
