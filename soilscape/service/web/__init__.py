"""The HTTP side: one blueprint for each group of routes."""
