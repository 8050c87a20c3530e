"""Readers that convert graph files to `EdgeTable`, with one module per family of formats."""
