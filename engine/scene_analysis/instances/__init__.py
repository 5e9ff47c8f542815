"""Which objects an image shows, directly and in reflections."""
