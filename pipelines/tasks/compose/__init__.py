"""The compose task."""
