"""Reading the TOML files that `--config` takes."""

import difflib
import sys
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from edge_ffcac.runtime.errors import FfcacError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise FfcacError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise FfcacError(f"{path} is not valid TOML: {error}.") from error


def check_keys(table: Mapping[str, Any], known: Collection[str], where: str) -> None:
    """Name the first key that is not known, with the nearest that is."""
    for key in table:
        if key not in known:
            close = difflib.get_close_matches(key.lower(), known, n=1)
            advice = f"Did you mean '{close[0]}'?" if close else f"Its keys are: {', '.join(known)}."
            raise FfcacError(f"{where} has an unknown key '{key}'. {advice}")
