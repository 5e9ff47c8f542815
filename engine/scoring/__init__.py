"""Scores of an editing model's predictions, as the papers' benchmarks define them."""
