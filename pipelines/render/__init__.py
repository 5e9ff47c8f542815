"""The implementation of `datagen render`."""
