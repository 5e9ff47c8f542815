"""Learned models. Each runs in a separate process, so that only that process imports torch."""
