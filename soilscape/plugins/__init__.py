"""The built-in algorithms. Each module registers itself through the public hooks."""
