"""Variograms, neighbourhoods and kriging."""
