"""Imports users' files into Blender, and repairs or rejects them."""
