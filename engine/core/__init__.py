"""What every layer above shares: records, checks, scene states, and the Task and RenderBackend interfaces."""
