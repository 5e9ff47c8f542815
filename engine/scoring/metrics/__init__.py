"""The metrics that scorers compute."""
