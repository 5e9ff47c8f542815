"""Copies the pairs of runs into the layouts that trainers and benchmarks read."""
