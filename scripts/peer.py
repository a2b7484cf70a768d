"""The peer as people run it: YAMNet in LiteRT on one thread, with its own hop. Alone, it listens to the microphone.

python scripts/peer.py YAMNET.tflite
"""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

RATE, WINDOW, HOP = 16_000, 15_600, 7_680


class Peer:
    def __init__(self, model: Path) -> None:
        self._interpreter = Interpreter(str(model), num_threads=1)
        self._interpreter.allocate_tensors()
        self._inlet = self._interpreter.get_input_details()[0]["index"]
        self._outlet = self._interpreter.get_output_details()[0]["index"]

    def hear(self, windows: Iterable[np.ndarray]) -> None:
        for window in windows:
            self._interpreter.set_tensor(self._inlet, window)
            self._interpreter.invoke()
            self._interpreter.get_tensor(self._outlet).argmax()


def microphone_windows() -> Iterator[np.ndarray]:
    import pyaudio

    stream = pyaudio.PyAudio().open(RATE, 1, pyaudio.paFloat32, input=True, frames_per_buffer=HOP)
    window = np.zeros(WINDOW, np.float32)
    while True:
        window = np.concatenate([window[HOP:], np.frombuffer(stream.read(HOP, False), np.float32)])
        yield window


if __name__ == "__main__":
    Peer(Path(sys.argv[1])).hear(microphone_windows())
