"""How many answers a DC offset, or a level 30 dB lower, changes.

    python scripts/measure_levels.py BUNDLE SCENE CLIPS

The scene's classes are enrolled, and every fourth recording below CLIPS is classified in each form.
"""

import sys
from pathlib import Path

import numpy as np

from edge_ffcac.evaluation.scenes.files import read_scene
from edge_ffcac.evaluation.scenes.run import enrolled
from edge_ffcac.runtime.audio.decode import find_audio, read_clip

if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    bundle, scene, folder = map(Path, sys.argv[1:])
    clips = [read_clip(path, 16_000) for path in find_audio([folder])[::4]]
    quiet = [clip * np.float32(10 ** (-30 / 20)) for clip in clips]
    forms = {
        "as it is": clips,
        "a DC offset of 0.2": [clip + np.float32(0.2) for clip in clips],
        "30 dB lower": quiet,
        "30 dB lower, rounded to 16 bits": [np.round(clip * 32768) / 32768 for clip in quiet],
    }
    with enrolled(read_scene(scene), bundle) as home:
        answers = {name: [home.classify(clip).label for clip in form] for name, form in forms.items()}
    for name, labels in list(answers.items())[1:]:
        print(
            f"{name}: {sum(a == b for a, b in zip(answers['as it is'], labels, strict=True))} of {len(clips)} the same"
        )
