"""Sampling designs: where to take the next samples."""
