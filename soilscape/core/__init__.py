"""Data in and out, contracts and hooks, validation, mapping and reports."""
