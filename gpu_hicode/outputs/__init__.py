"""Export of results to files and to other libraries. docs/outputs.md describes the files."""
