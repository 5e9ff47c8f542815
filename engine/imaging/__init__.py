"""Pixels: frames, exposure, masks and encoding."""
