"""The implementation of `datagen assets`."""
