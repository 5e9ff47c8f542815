"""Shares diffuse light between views, and modulates it with supersampled albedo."""
