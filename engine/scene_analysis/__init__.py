"""Derives objects, open space and visibility from a scene's triangles."""
