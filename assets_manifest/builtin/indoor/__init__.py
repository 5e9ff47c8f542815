"""Furnished, lit rooms."""
