"""The format of a saved result, and atomic writes of its directory."""
