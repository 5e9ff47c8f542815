"""The checks. Each returns a CheckResult; the runtime counts and writes the rejects."""
