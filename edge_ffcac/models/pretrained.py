"""Reading a `transformers` checkpoint whole, or not at all."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from transformers.utils import logging as transformers_logging

from edge_ffcac.runtime.errors import FfcacError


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
