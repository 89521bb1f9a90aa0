"""The role of each column of a table, and the conversion of its cells to typed arrays."""
