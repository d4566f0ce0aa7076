"""Monitoring networks: their observations as a table of stations, and maps that nobody watches being made."""
