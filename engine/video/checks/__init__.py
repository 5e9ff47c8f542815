"""The checks of pairs that are mined from video."""
