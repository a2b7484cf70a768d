"""`edge-ffcac install`."""

from pathlib import Path
from typing import Annotated

import typer

from edge_ffcac.cli.common import BackendOption, HomeOption, open_home, show_progress


def install(
    file: Annotated[Path, typer.Argument(help="A bundle that `export --out` wrote.")],
    backend: BackendOption = "auto",
    home: HomeOption = None,
) -> None:
    """Take a bundle into this home. Every enrolled class moves to the new extractor."""
    from edge_ffcac.runtime.backends.pace import describe_pace

    with open_home(home, backend) as opened:
        with show_progress() as progress:
            opened.install(file, progress)
        extractor = opened.extractor
        print(f"Installed {extractor.manifest.name} in {opened.path}.")
        print(f"It runs on {extractor.backend.name}, and reproduces the bundle's reference embeddings.")
        print(describe_pace(extractor))
