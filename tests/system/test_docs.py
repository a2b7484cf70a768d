"""The manual's links lead somewhere, and its Python runs."""

import re
import shutil
from pathlib import Path

import pytest
import soundfile

from support import sounds

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_python_examples_run(toy_bundle, toy_shots, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(toy_bundle, "extractor.ffcac")
    shutil.copytree(toy_shots["dog"][0].parent, "barks")
    recordings = {"room": sounds.room(10), "clip": sounds.take("dog", 5), "garden": sounds.scene(10, (5.3, "dog"))}
    for name, samples in recordings.items():
        soundfile.write(f"{name}.wav", samples, sounds.RATE)
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL):
        exec(example, {})
    assert re.search(r"^dog \{.*^start dog 5", capsys.readouterr().out, re.MULTILINE | re.DOTALL)
