"""Ray, the worker pool, and the transfer of input files to workers."""
