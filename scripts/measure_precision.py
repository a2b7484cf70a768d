"""What each kind of graph costs in accuracy against FP32, on the same shots and the same test clips.

    edge-ffcac export --fp32 --out fp32.ffcac && edge-ffcac export --int8 --out int8.ffcac
    python scripts/measure_precision.py --bundle fp32.ffcac --bundle int8.ffcac DATA...

The GPU's graphs run in onnxruntime, with every FP16 result rounded. That is slow, so one set of shots is drawn, each
clip is embedded once for each kind, and AA is averaged over several orders of the classes.
"""

import argparse
import dataclasses
from pathlib import Path

import numpy as np

from edge_ffcac.data.dataset import read_dataset
from edge_ffcac.data.splits import ClassSplit, shuffled
from edge_ffcac.evaluation.classifiers import Device
from edge_ffcac.evaluation.embeddings import Embeddings
from edge_ffcac.evaluation.protocol import Protocol, plan_draws
from edge_ffcac.export.checks.emulation import open_on_cpu
from edge_ffcac.runtime.bundle import BACKGROUND, Bundle
from edge_ffcac.runtime.embedding.extractor import Extractor

WAYS = 5


def open_kinds(paths: list[Path], one_window: bool) -> dict[str, Embeddings]:
    bundles = [Bundle(path) for path in paths]
    manifest, background = bundles[0].manifest, bundles[0].array(BACKGROUND)
    if any(bundle.manifest.identity != manifest.identity for bundle in bundles):
        raise SystemExit("The bundles hold different extractors. Export them with the same options, on one machine.")
    if one_window:
        recipe = dataclasses.replace(manifest.recipe, whole_clips=True, augment=False)
        manifest = dataclasses.replace(manifest, recipe=recipe)
    kinds = {}
    for kind, bundle in {kind: each for each in bundles for kind in each.graphs}.items():
        backend = open_on_cpu(kind, [bundle.graph(kind, block) for block in range(len(manifest.blocks))])
        kinds[kind] = Embeddings(Extractor(manifest, backend), background)
    if "fp32" not in kinds:
        raise SystemExit("One of the bundles must come from `export --fp32`.")
    return kinds


def credit(orders: list[list[ClassSplit]], enroll: Embeddings, tests: dict[str, Embeddings]) -> dict[str, np.ndarray]:
    """For each kind of test graph, what each test clip adds to AA, in points."""
    clips = [clip for split in orders[0] for clip in split.tests]
    labels = np.array([split.label for split in orders[0] for _ in split.tests])
    credits = {kind: np.zeros(len(clips)) for kind in tests}
    for splits in orders:
        device, starts = Device(enroll, np.random.default_rng(0)), range(0, len(splits), WAYS)
        for start in starts:
            score = device.learn(splits[start : start + WAYS])
            asked = np.isin(labels, device.labels)
            for kind, test in tests.items():
                right = np.array(device.labels)[score(test.clips(clips)).argmax(axis=1)] == labels
                credits[kind] += 100 * (right & asked) / (asked.sum() * len(starts) * len(orders))
    return credits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, nargs="+", help="folders of classes, as `evaluate` takes them")
    parser.add_argument("--bundle", type=Path, action="append", required=True)
    parser.add_argument("--classes", type=int, default=20)
    parser.add_argument("--tests", type=int, default=25, help="test clips for each class, at most")
    parser.add_argument("--orders", type=int, default=3)
    parser.add_argument("--one-window", action="store_true", help="one window a clip, and no augmentation")
    options = parser.parse_args()
    kinds = open_kinds(options.bundle, options.one_window)
    for data in options.data:
        rng = np.random.default_rng(0)
        (sessions,), _ = plan_draws(read_dataset(data), Protocol(classes=options.classes), {}, [0])
        drawn = [split for session in sessions for split in session]
        splits = [dataclasses.replace(each, tests=shuffled(each.tests, rng)[: options.tests]) for each in drawn]
        orders = [shuffled(splits, rng) for _ in range(options.orders)]
        crossed = credit(orders, kinds["fp32"], kinds)
        reference = crossed.pop("fp32")
        print(f"{data.name}: {len(splits)} classes, {len(reference)} test clips, FP32 AA {reference.sum():.2f}")
        for kind in crossed:
            own = credit(orders, kinds[kind], {kind: kinds[kind]})[kind]
            for enrolled, points in ((kind, own), ("fp32", crossed[kind])):
                change = points - reference
                interval = 1.96 * change.std() * np.sqrt(len(change))  # over the test clips
                print(f"  enroll {enrolled:4}  classify {kind:4}  {change.sum():+.2f} +- {interval:.2f}", flush=True)


if __name__ == "__main__":
    main()
