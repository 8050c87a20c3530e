"""Hidden layers: the published HICODE, the default method, and their significance tests."""
