"""The `datagen` command. Each module of this package defines the subcommand of the same name."""

import errno
import pkgutil
import sys
from importlib import import_module

import click

from engine.errors import DatagenError

DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="datagen")
def cli() -> None:
    """Generate training pairs for image-editing models, with exact ground truth."""


for module_info in pkgutil.iter_modules(__path__):
    if command := getattr(import_module(f"{__name__}.{module_info.name}"), module_info.name, None):
        cli.add_command(command)


def main() -> None:
    try:
        cli(prog_name="datagen")
    except DatagenError as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(error.exit_status)
    except OSError as error:
        path_suffix = f": {error.filename}" if error.filename else ""
        advice = (
            ". Free disk space, and run the same command to resume."
            if error.errno in DISK_FULL_ERRNOS
            else ""
        )
        click.echo(f"Error: {error.strerror or error}{path_suffix}{advice}", err=True)
        sys.exit(1)
