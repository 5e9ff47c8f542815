"""Streets, gardens and plazas."""
