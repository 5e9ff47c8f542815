"""Parametric objects. `registry.FAMILIES` lists them all."""
