"""Seeded procedural worlds and objects as plain data, which blender_scripts converts to Blender scenes."""
