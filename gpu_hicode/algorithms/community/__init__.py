"""Base algorithms: each finds one partition of a weighted graph."""
