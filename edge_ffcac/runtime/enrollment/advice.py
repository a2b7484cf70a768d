"""What the user should know after a change: a class that got worse, an odd shot, and how well a class may work."""

from collections.abc import Collection, Mapping

import numpy as np

from edge_ffcac.runtime.learning.classifier import ClassInfo, Model

ODD_SHARE = 0.5  # of the class's median held-out score
RIVAL_SHARE = 0.7  # of a shot's own held-out score
ENOUGH_SHOTS = 3


def advise(
    before: Model | None, after: Model | None, touched: Collection[str], origins: Mapping[int, str]
) -> list[str]:
    """`touched` holds the keys of the classes whose shots changed, and `origins` each shot's file by its id."""
    if after is None:
        return []
    lost = {info.label: info.shots - info.recognised for info in before.classes} if before else {}
    lines = []
    for column, (key, info) in enumerate(zip(after.classifier.labels, after.classes, strict=True)):
        if info.shots - info.recognised > (0 if key in touched else lost.get(info.label, 0)):
            lines.append(
                f"Warning: '{info.label}' now recognises only {info.recognised} of its own {info.shots} shots. "
                "Check for a look-alike class or correction, the same sound in the background, or too high a threshold."
            )
        if key in touched:
            lines += _about_shots(after, column, info, origins)
    return lines


def _about_shots(model: Model, column: int, info: ClassInfo, origins: Mapping[int, str]) -> list[str]:
    if info.shots < ENOUGH_SHOTS:
        return [f"'{info.label}' has too few shots to judge ({info.shots}). Five work much better."]
    assessment = model.assessment
    mine = assessment.shot_columns == column
    scores = assessment.held_out_scores[mine]
    found = int((scores >= info.threshold).sum())
    outlook = "should work well" if found >= 0.8 * info.shots else "may miss some" if 2 * found >= info.shots else None
    lines = [
        f"'{info.label}' {outlook or 'is likely to miss many, so add shots'}: "
        f"{found} of its {info.shots} shots are found when only the others are enrolled."
    ]
    odd = (scores < ODD_SHARE * np.median(scores)) & (scores < info.threshold)
    lines += [
        f"Shot {shot} of '{info.label}' ({origins[shot]}) is unlike the others. "
        "`edge-ffcac shots` plays and removes shots."
        for shot in assessment.shot_ids[mine][odd].tolist()
    ]
    rivals = assessment.rival_columns[mine][assessment.rival_scores[mine] > RIVAL_SHARE * scores.clip(0.2)]
    lines += [
        f"'{info.label}' is easily confused with '{model.classes[rival].label}'. More shots of both would help."
        for rival in np.flatnonzero(np.bincount(rivals) >= max(2, 0.3 * info.shots))
    ]
    return lines
