"""What a run stores: committed jobs, shards, rejects and the dataset card."""
