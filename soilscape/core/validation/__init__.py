"""Folds, held-out predictions, scores and calibration."""
