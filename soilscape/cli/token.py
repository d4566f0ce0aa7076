"""`soilscape token`."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from soilscape.cli.serve import settings_of, store_options

if TYPE_CHECKING:
    from soilscape.service.store.tokens import Tokens


@click.group()
def token() -> None:
    """Make, list and revoke API tokens. Once there is one, the service asks for them."""


@token.command()
@click.argument("user")
@click.option(
    "--days", type=click.FloatRange(0, 36500, min_open=True), help="By default it lasts until revoked."
)
@store_options
def create(user: str, days: float | None, config: Path | None, data_dir: Path | None) -> None:
    """Print a new token for USER. It cannot be shown again."""
    click.echo(_tokens(config, data_dir).create(user, days))


@token.command("list")
@store_options
def list_tokens(config: Path | None, data_dir: Path | None) -> None:
    """Print each token's id, user, creation day and state."""
    for one in _tokens(config, data_dir).all():
        if one.ends is None:
            state = "valid"
        elif one.ends > time.time():
            state = f"valid until {_day(one.ends)}"
        else:
            state = "expired" if one.ends else "revoked"
        click.echo(f"{one.id}  {one.owner}  {_day(one.created)}  {state}")


@token.command()
@click.argument("id")
@store_options
def revoke(id: str, config: Path | None, data_dir: Path | None) -> None:
    """End the token with this ID. Its user's jobs and files stay."""
    _tokens(config, data_dir).revoke(id)


def _tokens(config: Path | None, data_dir: Path | None) -> "Tokens":
    from soilscape.service.store import Store

    return Store.open(settings_of(config, data_dir=data_dir).options).tokens


def _day(moment: float) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(moment))
