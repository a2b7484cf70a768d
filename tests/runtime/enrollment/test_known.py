"""Built-in sounds as classes. The toy extractor names five of the synthesised sounds."""

import json

import pytest

from edge_ffcac import FfcacError
from support.sounds import scene, takes

STREAM = scene(16, (1, "rooster"), (6, "siren"), (11, "dog"))


def heard(home, **options):
    return [event.label for event in home.listen(STREAM, **options) if event.event == "start"]


def test_a_built_in_sound_is_heard_with_no_shot_by_any_of_its_names(toy_home):
    toy_home.enroll_known("roosters")
    change = toy_home.enroll_known(" DOG ", "Rex")
    assert change.advice == ["'Rex' is a built-in sound. Shots of your own would sharpen it."]
    assert heard(toy_home) == ["roosters", "Rex"]
    assert [(info.shots, info.known) for info in toy_home.classes()] == [(0, "Dog"), (0, "Crowing, cock-a-doodle-doo")]


def test_a_wrong_name_or_a_second_label_is_refused(toy_home):
    with pytest.raises(FfcacError, match=r"no built-in sound 'siern'\. Did you mean one of these\? Siren\."):
        toy_home.enroll_known("siern")
    toy_home.enroll_known("dog")
    assert toy_home.enroll_known("Dog").repeated == 1
    with pytest.raises(FfcacError, match="already enrolled as 'dog'"):
        toy_home.enroll_known("dog", "Rex")
    with pytest.raises(FfcacError, match="already the built-in sound 'Dog'"):
        toy_home.enroll_known("cat", "dog")


def test_it_is_corrected_renamed_given_shots_and_forgotten_as_any_class_is(toy_home):
    for name in ("dog", "siren"):
        toy_home.enroll_known(name)
    assert heard(toy_home, live=True) == ["siren", "dog"]
    toy_home.correct(toy_home.events()[0].id, None)
    assert heard(toy_home) == ["siren"]
    toy_home.forget_background()
    toy_home.rename("dog", "Rex")
    toy_home.enroll({"rex": takes("dog", 1)})
    assert heard(toy_home) == ["siren", "Rex"]
    toy_home.remove_shot(toy_home.shots("rex")[0].id)
    toy_home.forget("siren")
    assert heard(toy_home) == ["Rex"]


def test_it_survives_a_backup_and_an_extractor_that_cannot_name_it(toy_home, new_toy_home, other_toy_bundle, tmp_path):
    toy_home.enroll_known("dog")
    assert toy_home.backup(tmp_path / "backup") == ["dog"]
    with new_toy_home() as second:
        second.restore(tmp_path / "backup")
        assert heard(second) == ["dog"]
        (warning,) = toy_home.install(other_toy_bundle).advice
        assert warning.startswith("Warning: 'dog' cannot be heard")
        assert heard(toy_home) == []
        with pytest.raises(FfcacError, match="has no built-in sounds"):
            toy_home.enroll_known("cat")
        toy_home.install(second.bundle.path)
    assert heard(toy_home) == ["dog"]


def test_the_commands_search_and_enroll(toy_home, cli, toy_shots):
    result = cli("enroll", "--known", "cockerel", *toy_shots["rooster"][:2], home=toy_home.path)
    assert result.stdout == "Enrolled cockerel: the built-in sound 'Crowing, cock-a-doodle-doo' and 2 shots.\n"
    found = json.loads(cli("known", "rooster", "crowing", "--json", home=toy_home.path).stdout)
    assert (found["name"], found["enrolled_as"]) == ("Crowing, cock-a-doodle-doo", "cockerel")
    assert len(toy_home.known()) == 5 and toy_home.known("xylophone") == []
