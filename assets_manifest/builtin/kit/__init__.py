"""Meshes, primitives, materials and textures for built-in models. Units are meters, with Z up."""
