"""Cameras, triangles and ray casts. The world is Z up; cameras follow OpenCV."""
