"""Recovery of the communities that several views of the same nodes share."""
