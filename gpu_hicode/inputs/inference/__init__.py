"""Inference of a table's layout: separator, header, column roles, and matrix or edge list."""
