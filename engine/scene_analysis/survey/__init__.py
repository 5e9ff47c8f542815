"""Splits a scene file into structure, objects and open space."""
