"""Renders Blender's scene with Cycles."""
