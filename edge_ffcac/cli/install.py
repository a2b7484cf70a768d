"""`edge-ffcac install`."""

from pathlib import Path
from typing import Annotated

import typer

from edge_ffcac.cli.common import BackendOption, HomeOption, advise, count, open_home, say, show_progress


def install(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A bundle that `export --out` wrote.")],
    backend: BackendOption = "auto",
    home: HomeOption = None,
) -> None:
    """Take a bundle into this home. Every enrolled class moves to the new extractor."""
    from edge_ffcac.runtime.embedding.pace import LIGHTER, measure_pace

    with open_home(home, backend) as opened:
        with show_progress() as progress:
            change = opened.install(file, progress)
        extractor, classes = opened.extractor, len(opened.classes())
        kept = f", and kept {count(classes, 'class', 'classes')}" if classes else ""
        print(f"Installed {extractor.manifest.name} in {opened.path}{kept}.")
        print(f"It runs on {extractor.backend.name}, and reproduces the bundle's reference embeddings.")
        pace = measure_pace(extractor)
        print(f"This machine {pace}.")
        if not pace.keeps_up:
            say(f"Install a lighter extractor, from: {LIGHTER}")
        advise(change)
