"""The public calls: each validates its arguments, runs an algorithm and builds a result."""
