"""Selects what to render, using only geometry."""
