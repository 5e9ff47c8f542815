"""Reads the cases and the predictions to score."""
