"""The implementation of `datagen mine`."""
