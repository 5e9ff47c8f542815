"""Measures the driver's throughput, with a stub in place of the renderer."""
