"""The bundle file: a zip of a manifest, graphs and arrays. Nothing in it is trusted as a path or a size."""

import dataclasses
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_ffcac.runtime.errors import FfcacError
from edge_ffcac.runtime.frontend import View
from edge_ffcac.runtime.host.files import replace_durably
from edge_ffcac.runtime.manifest import (
    PAPER_RECIPE,
    VARIANCE_FLOOR,
    WHITENING,
    BlockSpec,
    Group,
    Manifest,
    Recipe,
    Whitening,
)
from edge_ffcac.runtime.types import Float32

FORMAT_VERSION = 2
FORMAT_2_KEYS = ("real_life", "instants")  # of a recipe and a view. A bundle that needs neither is written as format 1
MAX_INSTANTS = 1024  # a view's kernels grow with them
MAX_MANIFEST_BYTES = 1 << 22
MAX_WINDOW_SECONDS = 30
MAX_WIDTH = 4096  # G has the square of this many values, which is 134 MB
VALUES_AT_ONCE = 1 << 17
VIEW_ARRAYS = ("taper", "filters")  # stored beside the manifest, and not in it
# What reading raises when the archive, the manifest or an array is not what it should be.
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, LookupError, RuntimeError, TypeError, ValueError)

REFERENCE_WINDOWS = "reference/windows"  # (n, window samples), for checking a back end
REFERENCE_EMBEDDINGS = "reference/embeddings"  # (n, width), from torch in FP32
BACKGROUND = "background"  # (n, width), embeddings of sound that is no class: the built-in background
KNOWN = "known"  # (values, sounds), from the last values of the first block to the logits of the built-in sounds


class Bundle:
    """An open bundle. `graphs` names the kinds of graph that it has, one for each block in each kind.

    `manifest` is the extractor as the device runs it. `exported` is the one that gave the reference embeddings, which
    differs only where version 0.1.0 exported a paper's preset as it was trained.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._archive() as archive:
            if archive.getinfo("manifest.json").file_size > MAX_MANIFEST_BYTES:
                raise ValueError("its manifest is too large")
            document = json.loads(archive.read("manifest.json"))
            if document["format"] > FORMAT_VERSION:
                raise FfcacError(
                    f"{path} has bundle format {document['format']}, and this version reads up to {FORMAT_VERSION}. "
                    "Upgrade edge-ffcac on this device."
                )
            self.graphs: tuple[str, ...] = tuple(map(str, document["graphs"]))
            self.manifest = self.exported = _read_manifest(document, archive)
            if self.exported.recipe == PAPER_RECIPE:
                windows, background = _read_array(archive, REFERENCE_WINDOWS), _read_array(archive, BACKGROUND)
                self.manifest = _with_extras(self.exported, windows, background)

    def graph(self, kind: str, block: int) -> bytes:
        with self._archive() as archive:
            return archive.read(f"graphs/{kind}/{block}.onnx")

    def array(self, name: str) -> Float32:
        with self._archive() as archive:
            array = _read_array(archive, name)
        if name != BACKGROUND or self.manifest is self.exported:
            return array
        return np.hstack([self.manifest.normalise(*part) for part in enumerate(self.manifest.split(array))])

    def verify(self) -> None:
        """Check every byte against its checksum."""
        with self._archive() as archive:
            if damaged := archive.testzip():
                raise ValueError(f"{damaged} fails its checksum")

    @contextmanager
    def _archive(self) -> Iterator[zipfile.ZipFile]:
        try:
            with zipfile.ZipFile(self.path) as archive:
                # Members are stored, never compressed, so none can be larger than the file itself.
                size = self.path.stat().st_size
                if any(m.compress_type != zipfile.ZIP_STORED or m.file_size > size for m in archive.infolist()):
                    raise ValueError("it has been repacked or cut short")
                yield archive
        except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
            raise FfcacError(f"Cannot open the bundle {self.path}: {error.strerror}.") from error
        except DAMAGE as error:
            raise FfcacError(
                f"{self.path} is damaged or is not a bundle ({error}). Copy it again, or run `edge-ffcac export`."
            ) from error


def write_bundle(
    path: Path, manifest: Manifest, graphs: Mapping[str, list[bytes]], arrays: Mapping[str, NDArray[np.floating]]
) -> None:
    """Write the whole file or, on any failure, leave what was there."""
    members = dict(arrays)
    blocks, recipe = [], _stored_fields(manifest.recipe)
    keys = set(recipe)
    for index, block in enumerate(manifest.blocks):
        views = list(map(_stored_fields, block.views))
        keys.update(*views)
        for position, view in enumerate(views):
            members |= {f"views/{index}/{position}/{key}": view.pop(key) for key in VIEW_ARRAYS}
        blocks.append({"name": block.name, "groups": block.groups, "views": views})
    document, version = _stored_fields(manifest), 1 if keys.isdisjoint(FORMAT_2_KEYS) else FORMAT_VERSION
    document |= {"format": version, "graphs": list(graphs), "blocks": blocks, "recipe": recipe}
    with replace_durably(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr("manifest.json", json.dumps(document, indent=1))
        for kind, models in graphs.items():
            for index, model in enumerate(models):
                archive.writestr(f"graphs/{kind}/{index}.onnx", model)
        for name, array in members.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, np.ascontiguousarray(array), allow_pickle=False)


def _stored_fields(value: Manifest | Recipe | View) -> dict[str, Any]:
    fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return {key: each for key, each in fields.items() if key not in FORMAT_2_KEYS or each}


def _with_extras(paper: Manifest, windows: Float32, background: Float32) -> Manifest:
    """All that can be done for listening outside the graphs: windows are levelled, and embeddings whitened."""

    def levelled(view: View) -> View:
        """To the usual level of the sound that the built-in background was made from."""
        usual = float(np.median(view.energies(windows).max(axis=(1, 2))))
        return view if view.peak else dataclasses.replace(view, peak=usual)

    if background.shape[1:] != (paper.width,) or windows.shape[1:] != (paper.window_samples,):
        raise ValueError("its arrays do not fit its manifest")
    blocks = tuple(
        dataclasses.replace(block, views=tuple(map(levelled, block.views)), whitening=_whitening(rows))
        for block, rows in zip(paper.blocks, paper.split(background), strict=True)
    )
    return dataclasses.replace(paper, identity=f"{paper.identity}+extras", blocks=blocks, recipe=Recipe(real_life=True))


def _whitening(rows: Float32) -> Whitening:
    """Training on a few classes leaves a few strong axes, in which a ridge cannot tell a class from the background."""
    centre = rows.mean(axis=0)
    variances, axes = np.linalg.eigh((rows - centre).T.astype(np.float64) @ (rows - centre))
    scales = (variances.clip(0) / (variances.mean() + 1e-30) + VARIANCE_FLOOR) ** (-WHITENING / 2)
    return Whitening(centre, ((axes * scales) @ axes.T).astype(np.float32))


def _read_array(archive: zipfile.ZipFile, name: str) -> Float32:
    """A piece at a time, so that only the result is ever held whole."""
    size = archive.getinfo(f"{name}.npy").file_size
    with archive.open(f"{name}.npy") as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        # Sized by the bytes that are there. Unlike np.load, this allocates nothing on the header's word.
        values = np.empty((size - member.tell()) // max(dtype.itemsize, 1), np.float32)
        for start in range(0, len(values), VALUES_AT_ONCE):
            values[start : start + VALUES_AT_ONCE] = np.frombuffer(member.read(VALUES_AT_ONCE * dtype.itemsize), dtype)
    return values.reshape(shape)


def _read_manifest(document: dict[str, Any], archive: zipfile.ZipFile) -> Manifest:
    manifest = Manifest(
        identity=str(document["identity"]),
        sample_rate=int(document["sample_rate"]),
        window_samples=int(document["window_samples"]),
        hop_samples=int(document["hop_samples"]),
        blocks=tuple(_read_block(block, index, archive) for index, block in enumerate(document["blocks"])),
        recipe=Recipe(**document["recipe"]),
        notes=dict(document["notes"]),
    )
    _check_sizes(manifest)
    return manifest


def _read_block(block: dict[str, Any], index: int, archive: zipfile.ZipFile) -> BlockSpec:
    views = []
    for position, settings in enumerate(block["views"]):
        taper, filters = (_read_array(archive, f"views/{index}/{position}/{key}") for key in VIEW_ARRAYS)
        views.append(View(taper=taper, filters=filters, **settings))
    groups = tuple(Group(int(width), float(weight)) for width, weight in block["groups"])
    return BlockSpec(str(block["name"]), tuple(views), sum(group.width for group in groups), groups)


def _check_sizes(manifest: Manifest) -> None:
    rate, window, hop = manifest.sample_rate, manifest.window_samples, manifest.hop_samples
    if not (8000 <= rate <= 192_000 and 0 < hop <= window <= MAX_WINDOW_SECONDS * rate):
        raise ValueError("its sample rate, window or hop is out of range")
    if not (manifest.blocks and all(block.views for block in manifest.blocks)):
        raise ValueError("it has no front end")
    if not (all(group.width > 0 and group.weight > 0 for group in manifest.groups) and manifest.width <= MAX_WIDTH):
        raise ValueError("its embedding's width is out of range")
    for view in (view for block in manifest.blocks for view in block.views):
        fits_frame = view.filters.ndim == 2 and len(view.taper) <= view.fft_size <= 2 * len(view.filters) - 1
        fits_hop = view.hop_samples > 0 and hop % view.hop_samples == 0 and 0 <= view.instants <= MAX_INSTANTS
        if not (fits_frame and fits_hop):
            raise ValueError(f"its {view.name} front end does not fit its window")
