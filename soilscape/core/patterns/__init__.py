"""Dividing a map into soil-landscape units, and judging them."""
