"""Finding pretrained weights, in the user's folder first and then on the Hugging Face hub, and reading them whole."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from safetensors import SafetensorError
from transformers.utils import logging as transformers_logging

from edge_ffcac.runtime.errors import FfcacError

CHECKPOINT_FILES = ("config.json", "model.safetensors")


def find_file(weights: Path | None, name: str, repository: str) -> tuple[Path, str]:
    """The file `name`, and where it came from."""
    if weights and (weights / name).is_file():
        return weights / name, f"{name} in the weights folder"
    return _download(repository, name, f"put {name} in a folder"), repository


def find_checkpoint(weights: Path | None, name: str, repository: str) -> tuple[Path, str]:
    """A folder in the hub's layout, and where it came from. In the weights folder it is called `name`."""
    if weights and (weights / name).is_dir():
        for file in CHECKPOINT_FILES:
            if not (weights / name / file).is_file():
                raise FfcacError(f"{weights / name} has no {file}. Copy it from https://huggingface.co/{repository}.")
        return weights / name, f"{name}/ in the weights folder"
    advice = f"put {' and '.join(CHECKPOINT_FILES)} in a folder's subfolder {name}/"
    paths = [_download(repository, file, advice) for file in CHECKPOINT_FILES]
    return paths[0].parent, repository


def _download(repository: str, file: str, advice: str) -> Path:
    try:
        return Path(hf_hub_download(repository, file))
    except OSError as error:
        raise FfcacError(
            f"Could not download {file} from https://huggingface.co/{repository} ({type(error).__name__}). "
            f"Fetch it another way, {advice}, and name that folder with --weights."
        ) from error


def read_pretrained(folder: Path, kinds: Mapping[str, Any]) -> Any:
    """The model in `folder`, by the class that `kinds` gives for its `model_type`."""
    # A checkpoint's own classifier is left over on purpose, and would be reported at length.
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    try:
        kind = json.loads((folder / "config.json").read_bytes()).get("model_type")
        if kind not in kinds:
            raise FfcacError(f"{folder} holds a model of type '{kind}'. Expected {' or '.join(kinds)}.")
        model, report = kinds[kind].from_pretrained(folder, output_loading_info=True)
    except (SafetensorError, RuntimeError, ValueError) as error:
        raise FfcacError(f"The checkpoint in {folder} is damaged ({error}). Download it again.") from error
    # `transformers` fills what is missing with random numbers. No backbone uses a pooler.
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise FfcacError(f"The checkpoint in {folder} lacks {len(missing)} weights, such as {missing[0]}.")
    return model
