"""What the user should know after a change. A line names no command, since the page shows it too."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from edge_ffcac.runtime.enrollment.ignored import clips_by_sound
from edge_ffcac.runtime.learning.classifier import BRIEF_CALLS, WHOLE_SEQUENCE, ClassInfo, Model
from edge_ffcac.runtime.learning.outlook import ENOUGH_SHOTS, SOME_SHARE
from edge_ffcac.runtime.storage.derived import load_model
from edge_ffcac.runtime.storage.state_db import State

ODD_RATIO = 0.5  # of the class's median held-out score
RIVAL_RATIO = 0.7  # of a shot's own held-out score, which another class reaches
LEAST_OWN_SCORE = 0.2  # or any class would be the rival of a shot that scores nothing
CONFUSED_SHARE = 0.3  # of the shots must have the same rival
LEAST_CONFUSED_SHOTS = 2  # since one is only an odd shot
DEAFENING = 0.25  # a smaller fall in the share that a class should find is within the chance of five shots
MOST_NAMED = 3  # classes in a warning, so that it stays one line
MOST_TIMES = 12
SAME_SOUND_SECONDS = 1.6  # windows that are left out this near each other are named as one sound

MATCHES = {
    WHOLE_SEQUENCE: "Its shots agree on a sequence, so all of that must be heard.",
    BRIEF_CALLS: "Its shots are brief calls, so each is located, and a merge gap of 0 reports each on its own.",
}


def advise(state: State, before: Model | None, touched: Collection[str], starts: Mapping[str, float]) -> list[str]:
    """`touched` has the keys of the classes whose shots changed, and `starts` where new background came, by digest."""
    if (after := load_model(state)) is None:
        return []
    earlier = {info.id: info for info in before.classes} if before else {}
    pairs = list(zip(after.classifier.labels, after.classes, strict=True))
    lines = _warning([info for key, info in pairs if _got_deaf(earlier.get(info.id), info, key in touched)])
    origins = {clip.id: clip.origin for clip in state.clips("shot")}
    for column, (key, info) in enumerate(pairs):
        if key in touched:
            lines += _about_shots(after, column, origins)
        elif (
            info.known and info.near == 0 and not info.shots and (info.id not in earlier or earlier[info.id].near != 0)
        ):
            lines.append(f"Warning: '{info.label}' {info.outlook}")
    if before and starts:
        lines += _about_lookalikes(before, after, touched)
    return lines + _about_background(state, before, after, starts)


def _got_deaf(before: ClassInfo | None, after: ClassInfo, is_touched: bool) -> bool:
    missed_before = before.shots - before.recognised if before and not is_touched else 0
    if after.shots - after.recognised > missed_before:
        return True
    if before is None or before.near is None or after.near is None:
        return False
    return after.near < min(SOME_SHARE, before.near - DEAFENING)


def _warning(deaf: Sequence[ClassInfo]) -> list[str]:
    if not deaf:
        return []
    causes = "Check for a look-alike class or correction, the same sound in the background, or too high a threshold."
    if len(deaf) > 1:
        others = f" and {len(deaf) - MOST_NAMED} more" if len(deaf) > MOST_NAMED else ""
        named = ", ".join(f"'{info.label}'" for info in deaf[:MOST_NAMED])
        return [f"Warning: {len(deaf)} classes now miss much of their own sound: {named}{others}. {causes}"]
    (info,) = deaf
    if info.recognised < info.shots:
        return [
            f"Warning: '{info.label}' now recognises only {info.recognised} of its own {info.shots} shots. {causes}"
        ]
    return [f"Warning: '{info.label}' is now likely to miss many of its sounds. {causes}"]


def _about_shots(model: Model, column: int, origins: Mapping[int, str]) -> list[str]:
    info, assessment = model.classes[column], model.assessment
    lines = [f"'{info.label}' {info.outlook} {MATCHES.get(info.match, '')}".strip()]
    if info.shots < ENOUGH_SHOTS:
        return lines
    own = assessment.shot_columns == column
    scores = assessment.held_out_scores[own]
    odd = (scores < ODD_RATIO * np.median(scores)) & (scores < info.threshold)
    for shot_id in assessment.shot_ids[own][odd].tolist():
        lines.append(
            f"Shot {shot_id} of '{info.label}' ({origins[shot_id]}) is unlike the others. "
            "Play it, and remove it if it is wrong."
        )

    contested = assessment.rival_scores[own] > RIVAL_RATIO * scores.clip(LEAST_OWN_SCORE)
    shots_by_rival = np.bincount(assessment.rival_columns[own][contested])
    for rival in np.flatnonzero(shots_by_rival >= max(LEAST_CONFUSED_SHOTS, CONFUSED_SHARE * info.shots)):
        lines.append(
            f"'{info.label}' is easily confused with '{model.classes[rival].label}'. More shots of both would help."
        )
    return lines


def _about_lookalikes(before: Model, after: Model, touched: Collection[str]) -> list[str]:
    """Shots that are much alike cannot show what a close rival costs the class's other sounds, so the user must try."""
    earlier, lines = {key: column for column, key in enumerate(before.classifier.labels)}, []
    for key, info, details in zip(after.classifier.labels, after.classes, after.details, strict=True):
        if details.rivals and key in earlier and key not in touched:
            column, rows = earlier[key], details.rivals.rows
            reported = rows[before.classifier.scores(rows)[:, column] >= before.classes[column].threshold]
            known = before.details[column].rivals
            if len(reported) and not (known and known.outscore(reported).all()):
                lines.append(
                    f"Some of this background would have been reported as '{info.label}', which may now miss sounds "
                    "of its own that are like it. Try the real sound, and add shots if it is missed."
                )
    return lines


def _about_background(state: State, before: Model | None, after: Model, starts: Mapping[str, float]) -> list[str]:
    """Name what is newly left out. In background that came earlier, times are those at which it now plays."""
    told = _left_out(before) if before else {}
    news = {key: times for key, times in _left_out(after).items() if key not in told}
    lines = []
    for clips in clips_by_sound(state).values() if news else ():
        played = np.cumsum([0, *(clip.seconds for clip in clips)])
        for info in after.classes:
            times = sorted(
                starts.get(clip.digest, start) + time
                for clip, start in zip(clips, played, strict=False)
                for time in news.get((info.id, clip.id), ())
            )
            if times:
                lines.append(
                    f"{clips[0].origin} holds '{info.label}' at {_name_times(times)}. Those stretches were left out of "
                    "the background. If that is another sound, give it as background alone, in a clip of up to 10 s."
                )
    return lines


def _left_out(model: Model) -> dict[tuple[str, int], list[float]]:
    """By the class's id and the clip's."""
    times: dict[tuple[str, int], list[float]] = {}
    for info, details in zip(model.classes, model.details, strict=True):
        for place in details.left_out:
            times.setdefault((info.id, place.clip), []).append(place.start)
    return times


def _name_times(times: Sequence[float]) -> str:
    firsts = np.array(times)[np.diff(times, prepend=-np.inf) > SAME_SOUND_SECONDS].clip(0)
    others = f" and {len(firsts) - MOST_TIMES} more times" if len(firsts) > MOST_TIMES else ""
    return f"{', '.join(f'{time:.0f}' for time in firsts[:MOST_TIMES])} s{others}"
