"""`edge-ffcac page`."""

from typing import Annotated

import typer

from edge_ffcac.cli.options import HomeOption, open_home
from edge_ffcac.runtime.errors import FfcacError


def page(
    token: Annotated[bool, typer.Option("--token", help="Print only the token, for a program.")] = False,
    home: HomeOption = None,
) -> None:
    """Show the link that signs in to the page, with a QR code if a phone can reach it."""
    from edge_ffcac.service.web.sign_in import home_token, last_link

    with open_home(home) as opened:
        link = last_link(opened.path)
    if link:
        print(link.token if token else link.for_terminal())
    elif token and opened.path.is_dir():
        print(home_token(opened.path))
    else:
        raise FfcacError(f"The page of {opened.path} has not been served yet. Start it with: edge-ffcac listen --web")
