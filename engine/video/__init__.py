"""Extracts candidate frame pairs from videos."""
