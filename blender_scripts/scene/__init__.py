"""Builds and changes Blender's scene."""
