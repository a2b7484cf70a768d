"""Make the papers' tables in docs/results.md, through the command line. What is already in OUT is not done again.

    python scripts/measure_papers.py fang|si SETS OUT --weights DIR [--seeds 3]

SETS holds notes/ and speakers/. The figures in the docs had google/vit-base-patch16-224 in DIR/ast.
A seed decides the base classes, the training and the draws. Each interval is over the seeds' means.
"""

import argparse
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge_ffcac.evaluation.intervals import estimate

PRESETS = Path(__file__).parents[1] / "export"
DRAWS = 20  # of the later sessions, for each seed
SAVE_SECONDS = 300  # AST and its momentum take 700 MB

Row = tuple[str, str]  # an arm and a classifier


@dataclass(frozen=True)
class Table:
    data: str
    preset: str
    training: str  # the options that all arms share
    classes: int  # after the last session
    arms: dict[str, str]  # each one's own options
    classifiers: tuple[str, ...]
    contrasts: dict[str, tuple[Row, Row]]  # the first less the second


TABLES = {
    "fang": Table(
        data="speakers",
        preset="mvf2p",
        training="--classes 20 --seconds 0.5 --epochs 10 --batch-size 32 --learning-rate 0.025",
        classes=45,
        arms={"one-view": "--perturbations 0 --no-gammatone", "two-views": "--perturbations 0", "perturbed": ""},
        classifiers=("linear", "prototypes", "ridge"),
        contrasts={
            "the second view": (("two-views", "linear"), ("one-view", "linear")),
            "perturbation": (("perturbed", "linear"), ("two-views", "linear")),
            "the linear head for prototypes": (("perturbed", "linear"), ("perturbed", "prototypes")),
            "the linear head for the ridge": (("perturbed", "linear"), ("perturbed", "ridge")),
        },
    ),
    "si": Table(
        data="notes",
        preset="mar-code",
        training="--seconds 1 --epochs 50 --learning-rate 0.003",
        classes=50,
        arms={"last": "--head last", "fusion": ""},
        classifiers=("prototypes", "ridge"),
        contrasts={
            "fusion, under prototypes": (("fusion", "prototypes"), ("last", "prototypes")),
            "fusion, under the ridge": (("fusion", "ridge"), ("last", "ridge")),
            "the ridge for prototypes, without fusion": (("last", "ridge"), ("last", "prototypes")),
            "the ridge for prototypes, with fusion": (("fusion", "ridge"), ("fusion", "prototypes")),
        },
    ),
}
FIGURES = {
    "base AA": lambda result: result["base"]["aa"],
    "novel AA": lambda result: result["novel"]["aa"],
    "AA": lambda result: result["aa"],
    "PD": lambda result: result["pd"],
}


def command(*arguments):
    subprocess.run([Path(sys.executable).with_name("edge-ffcac"), *map(str, arguments)], check=True, stdout=sys.stderr)


def measure(table, arm, seed, options):
    """Each classifier's results, for one training run."""
    data, run = options.sets / table.data, options.out / f"{table.data}-{arm}-{seed}"
    if not (run / "run.json").exists():
        settings = ["--config", PRESETS / f"{table.preset}.toml", *table.training.split(), *table.arms[arm].split()]
        settings += ["--seed", seed, "--save-every", SAVE_SECONDS]
        command("train", data, *settings, "--weights", options.weights, "--out", run)
    if not (run / "results.json").exists():
        protocol = ["--classes", table.classes, "--draws", DRAWS, "--seed", seed]
        classifiers = [f"--classifier={name}" for name in table.classifiers]
        command("evaluate", data, "--checkpoint", run, *protocol, *classifiers, "--out", run)
    return json.loads((run / "results.json").read_text())["classifiers"]


def print_rows(heading, rows, sign=""):
    """Each row is (seeds, figures)."""
    print(f"\n| {heading} | {' | '.join(FIGURES)} |\n{'|---' * (len(FIGURES) + 1)}|")
    for title, values in rows.items():
        cells = [f"{mean:{sign}.1f} ± {interval or np.nan:.1f}" for mean, interval in map(estimate, values.T)]
        print(f"| {title} | {' | '.join(cells)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", choices=TABLES)
    parser.add_argument("sets", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--weights", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    table, by_seed = TABLES[options.table], {}
    for seed in range(options.seeds):
        for arm in table.arms:
            results = measure(table, arm, seed, options)
            for classifier, result in results.items():
                by_seed.setdefault((arm, classifier), []).append([figure(result) for figure in FIGURES.values()])
            print(f"{arm}, seed {seed}, last epoch: {result['training']['history'][-1]}", flush=True)
    figures = {row: np.array(values) for row, values in by_seed.items()}
    print_rows("", {", ".join(row): values for row, values in figures.items()})
    changes = {title: figures[after] - figures[before] for title, (after, before) in table.contrasts.items()}
    print_rows("Change, seed by seed", changes, sign="+")


if __name__ == "__main__":
    main()
