"""Targets that are mapped together: chains and compositions."""
