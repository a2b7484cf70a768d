"""The extractor that comes with the package."""

from pathlib import Path

DEFAULT_RUN = Path(__file__).parents[1] / "default"  # its weights, as `train` wrote them
DEFAULT_BUNDLE = DEFAULT_RUN / "default.ffcac"  # exported for the CPU alone, since the wheel has no room for more
