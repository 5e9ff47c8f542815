"""Finds the scenery, strays and overlapping faces in the file of a single object."""
