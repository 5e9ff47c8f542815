"""`datagen doctor`."""

import click


@click.command()
def doctor() -> None:
    """Check that this machine can render, by starting a worker and rendering a small image."""
    from pipelines.environment.render_environment import enter_render_environment

    enter_render_environment()
    from pipelines.environment.doctor import check_environment

    check_environment(lambda topic, finding: click.echo(f"{topic:<10}{finding}", err=True))
    click.echo("Ready. Try: datagen render --scenes indoor --pairs 24")
