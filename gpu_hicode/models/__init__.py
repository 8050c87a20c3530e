"""Parameters and distributions of the block models."""
