"""Comparison of two results whose nodes differ in part."""
