"""Soil-health indicators from maps of properties, with their uncertainty."""
