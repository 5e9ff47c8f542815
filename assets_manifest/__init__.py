"""Render inputs: asset manifests, asset sources and the built-in scenes and objects."""
