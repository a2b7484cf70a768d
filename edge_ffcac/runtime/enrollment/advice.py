"""What the user should know after a change: a class that got worse, an odd shot, and how well a class may work."""

from collections.abc import Collection, Mapping

import numpy as np

from edge_ffcac.runtime.learning.classifier import ClassInfo, Model

ENOUGH_SHOTS = 3  # with fewer, holding one out leaves too little to judge by
WORKS_WELL_SHARE = 0.8  # of a class's shots are found when held out: one of five may be an odd one
MISSES_SOME_SHARE = 0.5
ODD_RATIO = 0.5  # of the class's median held-out score
RIVAL_RATIO = 0.7  # of a shot's own held-out score, which another class reaches
LEAST_OWN_SCORE = 0.2  # or any class would be the rival of a shot that scores nothing
CONFUSED_SHARE = 0.3  # of the shots must have the same rival
LEAST_CONFUSED_SHOTS = 2  # since one is only an odd shot


def advise(
    before: Model | None, after: Model | None, touched: Collection[str], origins: Mapping[int, str]
) -> list[str]:
    """`touched` holds the keys of the classes whose shots changed, and `origins` each shot's file by its id."""
    if after is None:
        return []
    missed_before = {info.id: info.shots - info.recognised for info in before.classes} if before else {}
    lines = []
    for column, (key, info) in enumerate(zip(after.classifier.labels, after.classes, strict=True)):
        already_known = 0 if key in touched else missed_before.get(info.id, 0)
        if info.shots - info.recognised > already_known:
            lines.append(
                f"Warning: '{info.label}' now recognises only {info.recognised} of its own {info.shots} shots. "
                "Check for a look-alike class or correction, the same sound in the background, or too high a threshold."
            )
        if key in touched:
            lines += _about_shots(after, column, origins)
    return lines


def _about_shots(model: Model, column: int, origins: Mapping[int, str]) -> list[str]:
    info, assessment = model.classes[column], model.assessment
    if info.shots < ENOUGH_SHOTS:
        return [f"'{info.label}' has too few shots to judge ({info.shots}). Five work much better."]
    own = assessment.shot_columns == column
    scores = assessment.held_out_scores[own]
    lines = [_outlook(info, found=int((scores >= info.threshold).sum()))]

    odd = (scores < ODD_RATIO * np.median(scores)) & (scores < info.threshold)
    for shot_id in assessment.shot_ids[own][odd].tolist():
        lines.append(
            f"Shot {shot_id} of '{info.label}' ({origins[shot_id]}) is unlike the others. "
            "`edge-ffcac shots` plays and removes shots."
        )

    contested = assessment.rival_scores[own] > RIVAL_RATIO * scores.clip(LEAST_OWN_SCORE)
    shots_by_rival = np.bincount(assessment.rival_columns[own][contested])
    for rival in np.flatnonzero(shots_by_rival >= max(LEAST_CONFUSED_SHOTS, CONFUSED_SHARE * info.shots)):
        lines.append(
            f"'{info.label}' is easily confused with '{model.classes[rival].label}'. More shots of both would help."
        )
    return lines


def _outlook(info: ClassInfo, found: int) -> str:
    if found >= WORKS_WELL_SHARE * info.shots:
        outlook = "should work well"
    elif found >= MISSES_SOME_SHARE * info.shots:
        outlook = "may miss some"
    else:
        outlook = "is likely to miss many, so add shots"
    return f"'{info.label}' {outlook}: {found} of its {info.shots} shots are found when only the others are enrolled."
