"""`soilscape methods`."""

import json
from dataclasses import asdict

import click
from rich.console import Console
from rich.table import Table

from soilscape.core.contracts.registry import Registry
from soilscape.core.contracts.schemas import fields


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with each method's parameters.")
def methods(as_json: bool) -> None:
    """List the mapping methods that are installed."""
    registry = Registry.discover()
    found = [
        {
            "name": name,
            "plugin": offer.plugin,
            "tasks": offer.declaration.tasks,
            "description": offer.declaration.description(),
            "parameters": [asdict(field) for field in fields(offer.declaration, registry)],
        }
        for name, offer in sorted(registry.offers["method"].items())
    ]
    if as_json:
        click.echo(json.dumps(found, indent=2))
        return
    table = Table("Method", "Plugin", "Predicts", "What it does", box=None)
    for one in found:
        summary = " ".join(one["description"].split("\n\n")[0].split())
        table.add_row(one["name"], one["plugin"], ", ".join(one["tasks"]), summary)
    Console(markup=False).print(table)
