"""`soilscape worker`."""

from pathlib import Path

import click

from soilscape.cli.serve import open_service, settings_of, store_options, wait_for_stop


@click.command()
@store_options
def worker(config: Path | None, data_dir: Path | None) -> None:
    """Start a further worker for a service's jobs."""
    from soilscape.service.jobs.worker import working

    service = open_service(settings_of(config, data_dir=data_dir))
    with working(service):
        click.echo(f"Soilscape is working on the jobs in {service.options.data_dir}")
        wait_for_stop(service)
