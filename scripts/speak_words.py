"""Synthesise common English words, each in several voices, for training the default extractor.

    sudo apt install espeak-ng flite wamerican && pip install piper-tts
    python scripts/speak_words.py AUDIO/words/synthesised

It writes OUT/WORD/VOICE.flac, and skips the files that are there already.
"""

import argparse
import io
import json
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from huggingface_hub import hf_hub_download
from numpy.random import Generator
from piper import PiperVoice, SynthesisConfig
from scipy.signal import resample_poly

RATE = 16_000
DICTIONARY = Path("/usr/share/dict/american-english")
# The words that we test with. They and their homophones are left out, so that they stay new to the extractor.
TEST_WORDS = """bed bird cat dog down eight five four go happy house left marvin nine no off on one right seven sheila
six stop three tree two up wow yes zero for fore"""
# Both were trained on recordings in the public domain.
PIPER_VOICES = ("en/en_US/ljspeech/medium/en_US-ljspeech-medium", "en/en_US/john/medium/en_US-john-medium")
FLITE_VOICES = ("slt", "rms", "awb", "kal16")
ESPEAK_ACCENTS = ("en-us", "en-gb", "en-gb-scotland", "en-gb-x-rp", "en-029", "en-us-nyc")
ESPEAK_VARIANTS = ("m1", "m2", "m3", "m4", "m7", "f1", "f2", "f3", "f4", "f5", "klatt", "klatt2", "klatt3")
MOST_LETTERS = 7  # so that most words have one or two syllables, and many differ by one sound
RARER_BY = 3  # a word of more than five letters must be this many times as common to be taken

Speech = tuple[np.ndarray, int]


def vocabulary(count: int) -> list[str]:
    """Whisper numbers its tokens roughly by frequency. Of words that sound the same, only the first is kept."""
    tokens = json.loads(Path(hf_hub_download("openai/whisper-tiny", "vocab.json")).read_bytes())
    known = {word for word in DICTIONARY.read_text().split() if word.isascii() and word.isalpha() and word.islower()}
    ranks = {token[1:]: rank for token, rank in tokens.items() if token[:1] == "Ġ" and token[1:] in known}
    words = [word for word in ranks if 2 < len(word) <= MOST_LETTERS]
    words.sort(key=lambda word: ranks[word] * (RARER_BY if len(word) > 5 else 1))
    tested = TEST_WORDS.split()
    candidates = tested + words[: 2 * count]
    lines = subprocess.check_output(["espeak-ng", "-qx", "-ven-us"], input=".\n".join(candidates), text=True)
    first_with_sound: dict[str, str] = {}
    for word, sounds in zip(candidates, lines.split("\n"), strict=False):
        first_with_sound.setdefault(sounds.strip().replace("'", "").replace(",", ""), word)
    return [word for word in first_with_sound.values() if word not in tested][:count]


def say_with_piper(voice: PiperVoice, word: str, rng: Generator) -> Speech:
    settings = SynthesisConfig(length_scale=rng.uniform(0.9, 1.2))
    chunk = next(iter(voice.synthesize(word + rng.choice([".", ".", "!", "?"]), settings)))
    return chunk.audio_float_array, chunk.sample_rate


def say_with_flite(voice: str, word: str, rng: Generator) -> Speech:
    stretch = f"duration_stretch={rng.uniform(0.85, 1.25):.2f}"
    return _wav_from("flite", "-voice", voice, "--setf", stretch, "-t", word, "-o", "/dev/stdout")


def say_with_espeak(word: str, rng: Generator) -> Speech:
    voice = f"{rng.choice(ESPEAK_ACCENTS)}+{rng.choice(ESPEAK_VARIANTS)}"
    speed, pitch = rng.integers(125, 190), rng.integers(25, 75)
    return _wav_from("espeak-ng", f"-v{voice}", f"-s{speed}", f"-p{pitch}", "--stdout", word)


def _wav_from(*command: str) -> Speech:
    return soundfile.read(io.BytesIO(subprocess.check_output(command)))


def load_voices() -> dict[str, Callable[[str, Generator], Speech]]:
    voices: dict[str, Callable[[str, Generator], Speech]] = {"espeak": say_with_espeak}
    voices |= {f"flite-{name}": partial(say_with_flite, name) for name in FLITE_VOICES}
    for name in PIPER_VOICES:
        model, settings = (hf_hub_download("rhasspy/piper-voices", name + end) for end in (".onnx", ".onnx.json"))
        voices[f"piper-{Path(name).name}"] = partial(say_with_piper, PiperVoice.load(model, settings))
    return voices


def main(out: Path, count: int) -> None:
    voices = load_voices()
    for number, word in enumerate(vocabulary(count)):
        (out / word).mkdir(parents=True, exist_ok=True)
        for index, (name, say) in enumerate(voices.items()):
            if not (path := out / word / f"{name}.flac").exists():
                samples, rate = say(word, np.random.default_rng([number, index]))
                samples = resample_poly(samples, RATE, rate)
                soundfile.write(path, 0.9 * samples / np.abs(samples).max(), RATE)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--words", type=int, default=1500)
    arguments = parser.parse_args()
    main(arguments.out, arguments.words)
