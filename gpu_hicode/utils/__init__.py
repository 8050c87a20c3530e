"""Argument validation, message formatting, paths, progress and task mapping."""
