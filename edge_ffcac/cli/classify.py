"""`edge-ffcac classify`."""

from pathlib import Path
from typing import Annotated

import typer

from edge_ffcac.cli.common import BackendOption, HomeOption, JsonOption, open_home, print_json, say
from edge_ffcac.runtime.errors import FfcacError


def classify(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH", help="Recordings, or folders of them.")],
    json: JsonOption = False,
    backend: BackendOption = "auto",
    home: HomeOption = None,
) -> None:
    """Name the sound in each recording. One that cannot be read is named, and the others are still classified."""
    from edge_ffcac.runtime.audio.decode import find_audio

    files, failed = find_audio(paths), False
    with open_home(home, backend) as opened:
        for path, result in zip(files, opened.classify_each(files), strict=True):
            if isinstance(result, FfcacError):
                say(f"Error: {result}")
                failed = True
            elif json:
                scores = {label: round(score, 4) for label, score in result.scores.items()}
                print_json(
                    {"path": str(path), "label": result.label, "score": round(result.score, 4), "scores": scores}
                )
            elif result.label is None:
                print(f"{path}: no class (nearest: {next(iter(result.scores))}, {result.score:.2f})")
            else:
                print(f"{path}: {result.label} ({result.score:.2f})")
    if failed:
        raise typer.Exit(1)
