"""Core-seconds per kept view, beside plain Cycles at the same error. Run `python -m benchmarks.speed`."""
