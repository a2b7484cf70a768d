"""Bringing the derived part of the state in line with its recordings, and redoing no more than is stale.

The steps are embed, sum, solve, sort the look-alikes, and assess. The result is a function of the stored clips alone,
whatever the order in which they came.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from edge_ffcac.runtime.bundle import BACKGROUND, Bundle
from edge_ffcac.runtime.embedding.extractor import Extractor
from edge_ffcac.runtime.enrollment.details import PatternLearner, dense_rows
from edge_ffcac.runtime.enrollment.rows import Embedded, embed_stale, summed_ridge
from edge_ffcac.runtime.enrollment.stored import StoredClips
from edge_ffcac.runtime.host.memory import release_freed
from edge_ffcac.runtime.known import KnownSounds
from edge_ffcac.runtime.learning import lookalikes
from edge_ffcac.runtime.learning.assess import Assessed, assess
from edge_ffcac.runtime.learning.augment import ShotRows, class_rows
from edge_ffcac.runtime.learning.background import Background
from edge_ffcac.runtime.learning.classifier import Classifier, LeftOut
from edge_ffcac.runtime.learning.fit import Solution, solve
from edge_ffcac.runtime.learning.known import known_scorer
from edge_ffcac.runtime.learning.lookalikes import OwnSound, Survey
from edge_ffcac.runtime.learning.patterns.learn import Learned
from edge_ffcac.runtime.learning.rivals import Rivals
from edge_ffcac.runtime.storage import derived
from edge_ffcac.runtime.storage.state_db import Clip, State
from edge_ffcac.runtime.types import Float32, Progress

DENSE_STRETCHES = 16  # the look-alikes that are embedded at every offset, at about 60 windows each

Shots = Sequence[Sequence[ShotRows]]  # each column's


def rebuild(state: State, bundle: Bundle, get_extractor: Callable[[], Extractor], progress: Progress) -> list[Clip]:
    """Returns the clips that were left out as damaged. `get_extractor` is called only if a clip has to be embedded."""
    stored = StoredClips(state, bundle.manifest, get_extractor)
    embedded = embed_stale(stored, progress)
    known = state.known()
    members: dict[str, list[Clip]] = {}
    for clip in embedded.clips("shot"):
        members.setdefault(str(clip.key), []).append(clip)
    members |= {key: [] for key in sorted(known) if key not in members}
    if members:
        release_freed()  # embedding, solving and saving each need much memory, in pieces of other sizes
        classifier, assessed = _learn(stored, bundle, embedded, members, known, progress)
        release_freed()
        derived.save_model(state, classifier, *assessed)
    else:
        derived.drop_model(state)
    return [clip for clip in stored.by_id.values() if clip not in embedded]


@dataclass(frozen=True)
class _Sorted:
    """The solution once the look-alikes are sorted, and what was found among them."""

    solution: Solution
    unseen: Solution | None  # as if there were none
    means: Float32  # each class's score for its shots
    survey: Survey
    own_sounds: list[OwnSound]


def _learn(
    stored: StoredClips,
    bundle: Bundle,
    embedded: Embedded,
    members: Mapping[str, Sequence[Clip]],
    known: Mapping[str, str],
    progress: Progress,
) -> tuple[Classifier, Assessed]:
    state, manifest, built_in = stored.state, bundle.manifest, bundle.array(BACKGROUND)
    classes = {key: class_rows([embedded.rows[clip] for clip in own], manifest.recipe) for key, own in members.items()}
    shots, patterns, marks = list(classes.values()), PatternLearner(stored, built_in), {}
    for column, (key, own) in enumerate(members.items()):
        progress("Solving", 0, 0)
        if key not in known and (marked := patterns.mark_parts(own)):  # a built-in sound stands for every make of it
            marks[column] = marked

    background = embedded.background(built_in)
    ridge = summed_ridge(state, bundle, embedded, background, members, classes)
    release_freed()
    solution = solve(manifest, ridge, classes, built_in, derived.load_learned_room(state, manifest.identity))
    if names := {column: known[key] for column, key in enumerate(members) if key in known}:
        solution = replace(solution, known=known_scorer(KnownSounds.of(bundle), names, shots, built_in))

    progress("Solving", 0, 0)
    found = _sort_lookalikes(solution, shots, embedded, background, list(marks))
    release_freed()
    rivals = _rivals(found, shots, embedded, progress)
    shot_ids = [clip.id for own in members.values() for clip in own]
    # A rival cannot be reported, so no threshold has to stay above it.
    background = embedded.background(built_in, without={stretch.id for stretch in found.survey.suspects})
    assessed = assess(manifest, found.solution, classes, shot_ids, background, rivals, found.unseen)
    for column, stretch, windows in found.own_sounds:
        places = (LeftOut(stretch, (window + 0.5) * manifest.hop_samples / manifest.sample_rate) for window in windows)
        details = assessed.details[column]
        assessed.details[column] = replace(details, left_out=(*details.left_out, *places))

    for column, marked in marks.items():
        progress("Learning patterns", column, len(members))
        ignored = _like_pattern(found, column, embedded, is_call=len(marked[0].parts) == 1)
        if learned := patterns.learn(list(members.values())[column], marked, ignored):
            _adopt(assessed, column, learned)
    return found.solution.classifier(), assessed


def _sort_lookalikes(
    solution: Solution, shots: Shots, embedded: Embedded, background: Background, patterns: Sequence[int]
) -> _Sorted:
    means = lookalikes.own_means(solution.classifier(), shots)
    survey = lookalikes.survey(solution.classifier(), means, embedded.stretches(), patterns)
    unseen = lookalikes.without_lookalikes(solution, means, survey.suspects, background)
    own_sounds = lookalikes.find_own_sounds(unseen.classifier(), shots, survey.suspects, patterns) if unseen else []
    left_out = {each.stretch for each in own_sounds}
    if rows := [stretch.rows for stretch in survey.suspects if stretch.id in left_out]:
        solution = lookalikes.without(solution, rows, background)
        means = lookalikes.own_means(solution.classifier(), shots)
    return _Sorted(solution, unseen, means, survey, own_sounds)


def _rivals(found: _Sorted, shots: Shots, embedded: Embedded, progress: Progress) -> list[Rivals | None]:
    stored, left_out = embedded.stored, {each.stretch for each in found.own_sounds}
    suspects = [stretch for stretch in found.survey.suspects if stretch.id not in left_out]
    # A neighbour that holds a class would come in with the context.
    apart = [each for each in suspects if left_out.isdisjoint(stored.places[each.id].neighbours)][:DENSE_STRETCHES]
    dense = {}
    for clip in [*(stored.by_id[each.id] for each in apart), *embedded.clips("wrong")]:
        progress("Learning look-alikes", 0, 0)
        dense[clip.id] = dense_rows(stored, clip)
    of_room = [dense.get(stretch.id, stretch.rows) for stretch in suspects]
    mistakes = [dense[clip.id] for clip in embedded.clips("wrong")]
    classifier, unseen = found.solution.classifier(), (found.unseen or found.solution).classifier()
    return lookalikes.choose_rivals(classifier, unseen, found.means, shots, of_room, mistakes)


def _like_pattern(found: _Sorted, column: int, embedded: Embedded, is_call: bool) -> list[int]:
    """The ignored clips to search. A window says little of whether a brief call is in it, so those need no score."""
    unseen, peaks = (found.unseen or found.solution).classifier(), dict(found.survey.nearest[column])
    for clip in embedded.clips("wrong"):
        peaks[clip.id] = float(unseen.scores(embedded.rows[clip].rows)[:, column].max() / found.means[column])
    return [clip_id for clip_id, peak in peaks.items() if is_call or peak >= lookalikes.RIVAL_RATIO]


def _adopt(assessed: Assessed, column: int, learned: Learned) -> None:
    """From now on the class is scored by its pattern."""
    assessment, details = assessed
    own = assessment.shot_columns == column
    assessment.thresholds[column], assessment.min_durations[column] = learned.pattern.threshold, 0
    assessment.own_scores[own], assessment.held_out_scores[own] = learned.own_scores, learned.held_out_scores
    assessment.rival_scores[own] = 0  # the windows of two phrases may be alike, and their parts not
    cue = 0 if learned.pattern.is_call else details[column].cue
    details[column] = replace(
        details[column], trials=learned.trials, rivals=None, left_out=learned.left_out, pattern=learned.pattern, cue=cue
    )
