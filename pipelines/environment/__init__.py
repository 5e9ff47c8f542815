"""The Python environment and system libraries that Blender needs, and `datagen doctor`."""
