"""Combining several methods: their weights, their pooled prediction and their standing."""
