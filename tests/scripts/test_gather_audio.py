"""The script, against a real git repository that stands where github.com would be."""

import csv
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

ROOT = Path(__file__).parents[2]
SCRIPT = ROOT / "scripts/gather_audio.py"
script = runpy.run_path(str(SCRIPT))

TERMS = """bark*|Ann_B|CC BY 3.0
bark-loud.wav|Bob|CC BY-NC 3.0
hiss[[]1].wav|Zoë|CC0
mix.wav|Cy|CC0
mix.wav|Bob|CC BY-SA 3.0
hush.wav|Cy|CC0
torn.wav|Cy|CC0
tested.wav|Cy|CC0
"""
SOURCE = r"""
[[sources]]
title = "{title}"
github = "someone/pets"
commit = "{commit}"
licence_files = "{{label}}/terms.txt"
statement = '^(?P<name>.+)\|(?P<author>.+)\|(?P<licence>.+)'
skip = ["tested.wav"]
held_out = {held_out}

[[sources.parts]]
folder = "effects/{title}"
files = '(?P<label>[^/]+)/.+\.wav'
seconds = 1
minutes = {minutes}
"""


@pytest.fixture
def commit(tmp_path, monkeypatch):
    folder = tmp_path / "someone/pets.git/home pets"
    folder.mkdir(parents=True)
    tone = 0.3 * np.sin(2 * np.pi * 440 * np.arange(66_150) / 44_100)
    for name in ["bark", "bark-loud", "hiss[1]", "mix", "unlisted", "tested"]:
        soundfile.write(folder / f"{name}.wav", np.stack([tone, tone], axis=1), 44_100)
    soundfile.write(folder / "hush.wav", 0 * tone, 44_100)
    (folder / "torn.wav").write_text("not audio")
    (folder / "terms.txt").write_text(TERMS, encoding="utf-8")
    (tmp_path / "gitconfig").write_text(
        f'[url "{tmp_path.as_uri()}/"]\ninsteadOf = https://github.com/\n'
        "[uploadpack]\nallowFilter = true\nallowAnySHA1InWant = true\n[user]\nname = A\nemail = a@example.org\n"
    )
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    for command in ["init", "add .", "commit -m Sounds", "rev-parse HEAD"]:
        output = subprocess.check_output(["git", *command.split()], cwd=folder.parent, text=True)
    return output.strip()


@pytest.fixture
def gather(tmp_path, monkeypatch):
    def run(*options, minutes=1, **commits):
        table = "".join(
            SOURCE.format(title=title, commit=commit, minutes=minutes, held_out=str(title == "rooms").lower())
            for title, commit in commits.items()
        )
        (tmp_path / "sources.toml").write_text(table)
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["", "out", "--sources", "sources.toml", *options])
        script["main"]()
        with (tmp_path / "out/credits.csv").open(encoding="utf-8") as file:
            return list(csv.DictReader(file))

    return run


def test_takes_only_sound_with_an_allowed_licence(gather, commit, tmp_path, capsys):
    rows = gather(pets=commit)
    assert {row["original"]: (row["licence"], row["credit"]) for row in rows} == {
        "home pets/bark.wav": ("CC BY 3.0", "Ann_B"),
        "home pets/hiss[1].wav": ("CC0", "Zoë"),
    }
    assert "torn.wav could not be read" in capsys.readouterr().err
    files = sorted((tmp_path / "out").rglob("*.flac"))
    assert files == [tmp_path / f"out/effects/pets/home pets/000{number}.flac" for number in (1, 2)]
    assert files == [tmp_path / "out" / row["path"] for row in rows]
    samples, rate = soundfile.read(files[0])
    assert (samples.shape, rate, np.abs(np.fft.rfft(samples)).argmax()) == ((16_000,), 16_000, 440)
    credits = (tmp_path / "out/CREDITS.md").read_text(encoding="utf-8")
    assert credits.endswith(f"/someone/pets/tree/{commit})\n\n- CC BY 3.0: Ann\\_B\n- CC0: Zoë\n")


def test_stops_at_the_minutes_of_a_part(gather, commit):
    assert len(gather(pets=commit, minutes=0.01)) == 1


def test_keeps_held_out_sources_apart(gather, commit, tmp_path):
    gather("--held-out", "apart", pets=commit, rooms=commit)
    folders = sorted(path.relative_to(tmp_path).as_posix() for path in tmp_path.glob("*/effects/*"))
    assert folders == ["apart/effects/rooms", "out/effects/pets"]


def test_a_room_response_starts_just_before_its_peak(tmp_path):
    response = np.zeros(32_000)
    response[[5000, 20_000]] = 0.5, 0.25
    soundfile.write(tmp_path / "room.wav", response, 16_000)
    part = script["Part"]("echoes/mine", ".*", seconds=1, from_peak=True)
    assert np.array_equal(script["read_start"](tmp_path / "room.wav", part), response[4980:20_980])


def test_goes_on_after_a_failed_download(gather, commit):
    missing = "1" * 40
    with pytest.raises(SystemExit, match=r"git fetch .* failed"):
        gather(first=commit, second=missing)
    rows = gather(first=missing, second=commit)  # so fetching the first again would fail
    assert [row["path"].split("/")[1] for row in rows] == ["first", "first", "second", "second"]


def test_leaves_a_folder_of_other_files_alone(gather, commit, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/credits.csv").write_text("mine")
    with pytest.raises(SystemExit, match="holds other files"):
        gather(pets=commit)
    assert (tmp_path / "out/credits.csv").read_text() == "mine"


@pytest.mark.parametrize(
    "stated", ["CC BY-SA 3.0", "CC-BY-NC", "by-nd/4.0/", "Attribution Noncommercial", "Sampling+", "GPL-2", "** **"]
)
def test_refuses_other_licences(stated):
    assert script["allowed_licence"](stated) is None


def test_the_shipped_credits_name_every_source_at_its_commit():
    table = script["read_toml"](SCRIPT.with_name("audio_sources.toml"))
    sources = [s for s in script["convert"](table, script["Table"], "The table").sources if not s.held_out]
    credits = (ROOT / "edge_ffcac/default/CREDITS.md").read_text(encoding="utf-8")
    assert re.findall(r"^## \[(.+)\]\((.+)\)\n\n- ", credits, re.MULTILINE) == [(s.title, s.address) for s in sources]
    assert all(source.debian or re.fullmatch("[0-9a-f]{40}", source.commit) for source in sources)
