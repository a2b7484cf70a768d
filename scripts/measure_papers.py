"""Make the papers' tables in docs/results.md, through the command line. What is already in OUT is not done again.

    python scripts/measure_papers.py SETS OUT --weights DIR --default-bundle FILE

SETS holds notes/ and speakers/. The figures in the docs had google/vit-base-patch16-224 in DIR/ast.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from edge_ffcac.data.dataset import read_dataset
from edge_ffcac.evaluation.intervals import estimate

PRESETS = Path(__file__).parents[1] / "export"
RESNET = "--classes 35 --epochs 10 --batch-size 32 --learning-rate 0.025"
# Each run's preset and options. Its name starts with its data set.
RUNS = {
    "notes-last": ("mar-code", "--epochs 30 --head last"),
    "notes-fusion": ("mar-code", "--epochs 30"),
    "speakers-one-view": ("mvf2p", f"{RESNET} --perturbations 0 --no-gammatone"),
    "speakers-two-views": ("mvf2p", f"{RESNET} --perturbations 0"),
    "speakers-perturbed": ("mvf2p", RESNET),
    "speakers-fusion": ("mar-paper", "--epochs 20"),
}
# A run, what is scored on its base split, and by which classifiers.
SCORINGS = [
    ("speakers-perturbed", "torch", "linear ridge device"),
    ("speakers-two-views", "torch", "linear ridge"),
    ("speakers-one-view", "torch", "linear ridge"),
    ("notes-fusion", "torch", "prototypes ridge"),
    ("notes-last", "torch", "prototypes ridge"),
    ("speakers-perturbed", "exported", "linear ridge device"),
    ("speakers-fusion", "torch", "prototypes ridge"),
    ("notes-fusion", "exported", "prototypes ridge"),
    ("speakers-perturbed", "default", "device"),
]
DRAWS, DEFAULT_DRAWS = 20, 5
FEW_CLIPS = {"speakers-fusion": 10}  # of each class, where the extractor is too slow on a CPU for all of them
CONTRASTS = {
    "fusion, under prototypes": ("notes-fusion torch prototypes", "notes-last torch prototypes"),
    "fusion, under ridge": ("notes-fusion torch ridge", "notes-last torch ridge"),
    "ridge for prototypes, with fusion": ("notes-fusion torch ridge", "notes-fusion torch prototypes"),
    "ridge for prototypes, without": ("notes-last torch ridge", "notes-last torch prototypes"),
    "second view, linear": ("speakers-two-views torch linear", "speakers-one-view torch linear"),
    "second view, ridge": ("speakers-two-views torch ridge", "speakers-one-view torch ridge"),
    "perturbation, linear": ("speakers-perturbed torch linear", "speakers-two-views torch linear"),
    "perturbation, ridge": ("speakers-perturbed torch ridge", "speakers-two-views torch ridge"),
    "ridge for linear": ("speakers-perturbed torch ridge", "speakers-perturbed torch linear"),
    "export of ast": ("notes-fusion exported ridge", "notes-fusion torch ridge"),
    "export of resnet18, linear": ("speakers-perturbed exported linear", "speakers-perturbed torch linear"),
    "export of resnet18, ridge": ("speakers-perturbed exported ridge", "speakers-perturbed torch ridge"),
    "export of resnet18, device": ("speakers-perturbed exported device", "speakers-perturbed torch device"),
}


def command(*arguments):
    subprocess.run([Path(sys.executable).with_name("edge-ffcac"), *map(str, arguments)], check=True, stdout=sys.stderr)


def few_clips(data, run, count):
    """A table of each class's first clips, and of those that the run trained on."""
    trained = json.loads((run / "run.json").read_text())["notes"]["training"]["base"]
    rows = [
        f"{clip.path.relative_to(data)},{label},{clip.group}"
        for label, clips in read_dataset(data).classes.items()
        for position, clip in enumerate(clips)
        if position < count or clip.digest in trained.get(label, ())
    ]
    run.with_suffix(".csv").write_text("\n".join(["path,label,group", *rows]))
    return run.with_suffix(".csv")


def score(options, name, extractor, classifiers):
    run, data, out = options.out / name, options.sets / name.split("-")[0], options.out / f"{name}.{extractor}"
    if not (run / "run.json").exists():
        preset, changes = RUNS[name]
        arguments = ["--config", PRESETS / f"{preset}.toml", *changes.split(), "--precision", "bf16"]
        command("train", data, *arguments, "--weights", options.weights, "--out", run)
    if not (out / "results.json").exists():
        bundle = run.with_suffix(".ffcac")
        clips = [few_clips(data, run, FEW_CLIPS[name]), "--audio", data] if name in FEW_CLIPS else [data]
        if extractor == "exported" and not bundle.exists():
            command("export", "--checkpoint", run, "--out", bundle)
        arguments = {
            "torch": ["--checkpoint", run, "--draws", DRAWS],
            "exported": ["--bundle", bundle, "--draws", DRAWS],
            "default": ["--bundle", options.default_bundle, "--base", run, "--draws", DEFAULT_DRAWS],
        }[extractor]
        command("evaluate", *clips, *arguments, *(f"--classifier={c}" for c in classifiers.split()), "--out", out)
    return json.loads((out / "results.json").read_text())["classifiers"]


def cell(values):
    return "{:.1f} ± {:.1f}".format(*estimate(values))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--weights", type=Path, required=True)
    parser.add_argument("--default-bundle", type=Path, required=True)
    options = parser.parse_args()
    results = {}
    print("| | first | last | AA | PD | base AA | novel AA | novel PD |\n" + "|---" * 8 + "|")
    for name, extractor, classifiers in SCORINGS:
        for classifier, result in score(options, name, extractor, classifiers).items():
            results[f"{name} {extractor} {classifier}"] = result
            base, novel = result["base"], result["novel"]
            series = (
                result["aa_by_draw"],
                result["pd_by_draw"],
                base["aa_by_draw"],
                novel["aa_by_draw"],
                novel["pd_by_draw"],
            )
            ends = f"{result['accuracy'][0]:.1f} | {result['accuracy'][-1]:.1f}"
            print(f"| {name} {extractor} {classifier} | {ends} | {' | '.join(map(cell, series))} |", flush=True)
    print("\n| Change, draw by draw | AA | novel AA |\n|---|---|---|")
    for title, (after, before) in CONTRASTS.items():
        pairs = ((results[after], results[before]), (results[after]["novel"], results[before]["novel"]))
        changes = ([x - y for x, y in zip(a["aa_by_draw"], b["aa_by_draw"], strict=True)] for a, b in pairs)
        print(f"| {title} | {' | '.join('{:+.2f} ± {:.2f}'.format(*estimate(change)) for change in changes)} |")


if __name__ == "__main__":
    main()
