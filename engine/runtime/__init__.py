"""Schedules jobs, runs them on Ray workers, and commits their results."""
