"""Servers on loopback: PulseAudio, Mosquitto, and small cameras and webhooks written for these tests."""

import json
import re
import signal
import socketserver
import struct
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from paho.mqtt.client import CallbackAPIVersion, Client

from support.rig import RATE, accepts, environment, free_port, pcm, until

PULSE_DEFAULT = "pcm.!default { type pulse }\nctl.!default { type pulse }\n"


class SoundServer:
    """PulseAudio with one null sink. What is played into it comes out of real ALSA and PortAudio as a microphone."""

    def __init__(self, folder):
        self.folder = folder
        self.env = environment(HOME=folder, XDG_RUNTIME_DIR=folder, PULSE_SERVER=f"unix:{folder}/s")
        self.env |= {"PULSE_SINK": "mic", "PULSE_SOURCE": "mic.monitor"}
        self.players = []
        self.offer("")
        self.start()

    def offer(self, devices):
        (self.folder / ".asoundrc").write_text(PULSE_DEFAULT + devices)

    def start(self):
        options = "-n --daemonize=no --exit-idle-time=-1 --use-pid-file=no --disable-shm=yes --realtime=no"
        modules = [
            f"--load=module-native-protocol-unix socket={self.folder}/s auth-anonymous=1",
            "--load=module-null-sink sink_name=mic rate=48000 channels=2 format=s16le norewinds=1",
        ]
        command = ["pulseaudio", *options.split(), "--high-priority=no", *modules]
        self.process = subprocess.Popen(command, env=self.env, stderr=subprocess.DEVNULL)
        until(lambda: not subprocess.run(["pactl", "info"], env=self.env, capture_output=True).returncode)

    def play(self, samples):
        path = self.folder / f"{len(self.players)}.raw"
        path.write_bytes(pcm(samples))
        channels = samples.shape[1] if samples.ndim == 2 else 1
        command = ["paplay", "--raw", f"--rate={RATE}", f"--channels={channels}", "--latency-msec=200", path]
        self.players.append(subprocess.Popen(command, env=self.env, stderr=subprocess.DEVNULL))
        return self.players[-1]

    def close(self):
        for process in [self.process, *self.players]:
            process.kill()
            process.wait()


class Camera(socketserver.ThreadingTCPServer):
    """Sends `room` for ever, and whatever is queued by `play` first, as endless WAV over HTTP or as L16 over RTSP."""

    daemon_threads = True

    def __init__(self, room, speed=1.0, tls=None):
        super().__init__(("127.0.0.1", 0), _CameraLink)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.room, self.speed, self.port = room, speed, self.server_address[1]
        self.mode = "up"  # or "stalled", which keeps connections open, or "down"
        self.seconds_each = np.inf  # of sound, before it hangs up
        self.losses = {}  # for RTSP: after how many seconds of a connection its time stamps jump, and by how many
        self.requests, self._queued, self._place = [], [], 0
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def play(self, samples):
        self._queued += list(samples[: len(samples) // 400 * 400].reshape(-1, 400))

    def next_block(self):
        self._place = (self._place + 400) % (len(self.room) - 400)
        return self._queued.pop(0) if self._queued else self.room[self._place : self._place + 400]

    def close(self):
        self.mode = "down"
        self.shutdown()
        self.server_close()


class _CameraLink(socketserver.StreamRequestHandler):
    def handle(self):
        with suppress(OSError):
            while self.server.mode != "down" and (request := "".join(iter(self._line, ""))):
                self.server.requests.append(request)
                if request.startswith("GET"):
                    header = struct.pack(
                        "<4sI8sIHHIIHH4sI", b"RIFF", 0, b"WAVEfmt ", 16, 1, 1, RATE, 2 * RATE, 2, 16, b"data", 0
                    )
                    self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: audio/wav\r\n\r\n" + header)
                    return self._stream(lambda count, block: pcm(block))
                self._answer_rtsp(request)
                if request.startswith("PLAY"):
                    return self._stream(self._rtp)
        return None

    def _line(self):
        line = self.rfile.readline().decode(errors="replace")
        return line if line.strip() else ""

    def _answer_rtsp(self, request):
        body = ""
        if request.startswith("DESCRIBE"):
            body = f"v=0\r\ns=test\r\nt=0 0\r\nm=audio 0 RTP/AVP 96\r\na=rtpmap:96 L16/{RATE}/1\r\na=control:sound\r\n"
        sequence = re.search(r"CSeq: (\d+)", request)[1]
        headers = f"CSeq: {sequence}\r\nSession: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1"
        self.wfile.write(f"RTSP/1.0 200 OK\r\n{headers}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())

    def _rtp(self, count, block):
        sent = count * len(block)
        lost = sum(seconds * RATE for after, seconds in self.server.losses.items() if sent >= after * RATE)
        packet = struct.pack(">BBHII", 0x80, 96, count % 2**16, sent + lost, 1)
        packet += np.frombuffer(pcm(block), "<i2").byteswap().tobytes()
        return struct.pack(">cBH", b"$", 0, len(packet)) + packet

    def _stream(self, pack):
        camera, count, due = self.server, 0, time.monotonic()
        while camera.mode != "down" and count * 400 < camera.seconds_each * RATE:
            if camera.mode == "up":
                self.wfile.write(pack(count, camera.next_block()))
                count += 1
            due += 400 / RATE / camera.speed
            time.sleep(max(0, due - time.monotonic()))


class Site(ThreadingHTTPServer):
    """Serves `content`, and answers each POST with the next of `statuses`, where None is no answer, then with 204."""

    def __init__(self, content=b"", kind="text/html", statuses=()):
        super().__init__(("127.0.0.1", 0), _SiteLink)
        self.content, self.kind, self.statuses, self.posts = content, kind, list(statuses), []
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _SiteLink(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", self.server.kind)
        self.send_header("Content-Length", len(self.server.content))
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(self.server.content)

    def do_POST(self):
        record = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = self.server.statuses.pop(0) if self.server.statuses else 204
        self.server.posts.append((status, self.headers, record))
        if status is None:
            self.server.closing.wait()
            return
        self.send_response(status)
        self.end_headers()

    def log_message(self, *arguments):
        pass


class Broker:
    """Mosquitto, with an open listener for the watcher, which keeps every message, and one for the device."""

    def __init__(self, folder, program, device_listener="allow_anonymous true"):
        self.port, self._watch_port = free_port(), free_port()
        self._command = [program, "-c", folder / "mosquitto.conf"]
        self._command[-1].write_text(
            f"per_listener_settings true\nuser root\npersistence true\npersistence_location {folder}/\n"
            f"listener {self._watch_port} 127.0.0.1\nallow_anonymous true\n"
            f"listener {self.port} 127.0.0.1\n{device_listener}\n"
        )
        self.messages, self.retained = [], {}
        self.start()
        subscribed = threading.Event()
        self._watcher = Client(CallbackAPIVersion.VERSION2, "watcher", clean_session=False)
        self._watcher.on_message = self._on_message
        self._watcher.on_subscribe = lambda *arguments: subscribed.set()
        self._watcher.reconnect_delay_set(0.2, 0.2)
        self._watcher.connect("127.0.0.1", self._watch_port)
        self._watcher.subscribe("#", qos=1)
        self._watcher.loop_start()
        until(subscribed.is_set)

    def _on_message(self, client, userdata, message):
        self.messages.append((message.topic, message.payload.decode()))
        self.retained = {t: text for t, text in (self.retained | dict(self.messages[-1:])).items() if text}

    def start(self):
        self.process = subprocess.Popen(self._command, stderr=subprocess.DEVNULL)
        until(lambda: accepts(self.port) and accepts(self._watch_port))

    def stop(self):
        self.process.send_signal(signal.SIGCONT)
        self.process.terminate()
        self.process.wait()

    def close(self):
        self._watcher.disconnect()
        self._watcher.loop_stop()
        self.stop()
