"""The manual's links, files, commands and options exist, and its Python runs."""

import re
import shutil
from pathlib import Path

import pytest
import soundfile
import typer

from edge_ffcac.cli.main import app
from support import sounds

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_have_the_options_that_are_shown(page):
    commands = typer.main.get_command(app).commands
    text = page.read_text()
    blocks = "".join(re.findall(r"```(?:bash|sh)\n(.*?)```", text, re.DOTALL))
    in_blocks = re.findall(r"(?:^|\| |bin/|python )edge-ffcac (\w+)([^#&\n]*)", blocks, re.MULTILINE)
    in_prose = re.findall(rf"`(?:edge-ffcac )?({'|'.join(commands)}) ([^`]*)`", text)
    for name, arguments in in_blocks + in_prose:
        options = {option for each in commands[name].params for option in each.opts + each.secondary_opts}
        assert set(re.findall(r"--[\w-]+", arguments)) <= options, name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_files_that_are_named_exist(page):
    text = page.read_text()
    bases = [ROOT, ROOT / "edge_ffcac", ROOT / "edge_ffcac/runtime"]
    named = set(re.findall(r"[` ](\w+(?:/[\w-]+)+\.(?:py|sh|toml))\b", text))
    for file in named - {"edge_ffcac/models/small_cnn.py"}:  # which the reader is told to write
        assert any((base / file).exists() for base in bases), file


def test_the_tree_shows_what_is_there():
    tree = re.search(r"## The tree\n\n```text\n(.*?)```", (ROOT / "docs/architecture.md").read_text(), re.DOTALL)[1]
    parts, shown = [], set()
    for indent, name in re.findall(r"^( *)(\S+)", tree, re.MULTILINE):
        parts[len(indent) // 2 :] = [name]
        shown.add(ROOT.joinpath(*parts))
    assert [path for path in shown if not path.exists()] == []
    for folder in ("edge_ffcac", "edge_ffcac/runtime", "edge_ffcac/service"):
        assert {file.parent for file in (ROOT / folder).glob("*/__init__.py")} <= shown


def test_the_code_names_only_pages_that_exist():
    for folder in ("edge_ffcac", "scripts", "runtime", "export", "calibration", "tests"):
        for file in (ROOT / folder).rglob("*"):
            if file.suffix in {".py", ".sh", ".toml", ".md", ".service"}:
                for page in re.findall(r"docs/[\w-]+\.md", file.read_text()):
                    assert (ROOT / page).exists(), file


def test_the_python_examples_run(toy_bundle, toy_shots, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(toy_bundle, "extractor.ffcac")
    shutil.copytree(toy_shots["dog"][0].parent, "barks")
    recordings = {"room": sounds.room(10), "clip": sounds.take("dog", 5), "garden": sounds.scene(10, (5.3, "dog"))}
    recordings["yard"] = sounds.scene(18, (1, "dog"), (5, "rooster"), (9, "dog"), (14, "dog"))
    for name, samples in recordings.items():
        soundfile.write(f"{name}.wav", samples, sounds.RATE)
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL):
        exec(example, {})
    assert re.search(r"^dog \{.*^start dog 5", capsys.readouterr().out, re.MULTILINE | re.DOTALL)
