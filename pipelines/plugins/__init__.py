"""Loads user-defined tasks and checks from plugin files."""
