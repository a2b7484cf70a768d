"""The documented import path of `read_dataset`."""

from edge_ffcac.data.dataset import read_dataset

__all__ = ["read_dataset"]
