"""Community detection on a graph or on CSR arrays."""
