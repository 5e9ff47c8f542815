"""Loads the templates of static pages, which share the report's palette."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined


def create_template_environment(directory: Path) -> Environment:
    loader = FileSystemLoader([directory, Path(__file__).parent])
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
