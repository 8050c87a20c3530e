"""The kernel protocol, device selection, array helpers and random numbers."""
