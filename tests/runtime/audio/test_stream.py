"""Cameras that lose time, hang, send damaged frames or have a certificate. All are servers on loopback."""

import socket
import ssl
import subprocess
import threading
from contextlib import closing as closed
from contextlib import contextmanager
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest

from edge_ffcac.runtime.audio import stream
from edge_ffcac.runtime.audio.addresses import public_address
from edge_ffcac.runtime.audio.container import Timeline
from edge_ffcac.runtime.audio.sources import SourceLost
from edge_ffcac.runtime.audio.stream import Stream
from support.rig import RATE, free_port, pcm
from support.servers import Camera

ROOM = np.random.default_rng(0).normal(0, 0.05, 4 * RATE)


def first_chunk(url, **options):
    with closed(Stream(url, **options).chunks()) as chunks:
        return next(chunks)


@contextmanager
def sending(data):
    """The URL of a bare TCP stream of those bytes."""

    def send():
        with server.accept()[0] as link:
            link.sendall(data)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=send, daemon=True).start()
        yield f"tcp://127.0.0.1:{server.getsockname()[1]}"


def test_sound_that_a_camera_loses_is_a_gap(closing):
    camera = closing(Camera(ROOM, speed=20))
    camera.losses = {2: 8}
    with closed(Stream(f"rtsp://127.0.0.1:{camera.port}/").chunks()) as chunks:
        heard = list(islice(chunks, 40))
    (after,) = [index for index, chunk in enumerate(heard) if chunk.gap]
    assert [sum(chunk.seconds for chunk in heard[:after]), heard[after].gap] == pytest.approx([2, 8], abs=0.05)


@pytest.mark.parametrize(
    ("stamps", "lost"),
    [
        (np.arange(100) + np.random.default_rng(0).uniform(0, 0.9, 100), 0),
        (np.arange(100) * 2, 9.9),
        (np.r_[np.arange(50) + 900, np.arange(50)], 0),
        (np.r_[np.arange(50), np.arange(50) + 10**6], 0),
    ],
    ids=["jitter", "every other frame lost", "clock restarts", "clock is set"],
)
def test_only_lost_sound_moves_the_clock(stamps, lost):
    timeline = Timeline(0.1)
    fake_frames = (SimpleNamespace(pts=stamp, samples=1600, sample_rate=RATE) for stamp in stamps)
    assert sum(map(timeline.gap_before, fake_frames)) == pytest.approx(lost, abs=0.25)


def test_bad_frames_do_not_drop_the_connection(caplog):
    command = ["ffmpeg", "-v", "error", "-f", "s16le", "-ar", str(RATE), "-i", "-", "-f", "adts", "-"]
    data = bytearray(subprocess.check_output(command, input=pcm(ROOM)))
    for place in (len(data) // 2, len(data) * 3 // 4):
        data[place : place + 600] = np.random.default_rng(0).bytes(600)
    seconds = 0
    with sending(data) as url, pytest.raises(SourceLost, match="the stream ended"):
        for chunk in Stream(url, "gate").chunks():
            seconds += chunk.seconds
    assert seconds > 3.4
    assert caplog.messages == ["gate: some of the stream is damaged. All that can be decoded is heard."]


@pytest.mark.parametrize("scheme", ["rtsp", "http", "https"])
def test_a_camera_that_hangs_or_refuses_is_named_so(scheme, monkeypatch):
    monkeypatch.setattr(stream, "CONNECT_SECONDS", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as hung, pytest.raises(SourceLost, match=r"did not answer.*restart"):
        first_chunk(f"{scheme}://127.0.0.1:{hung.getsockname()[1]}/", timeout=0.5)
    with pytest.raises(SourceLost, match="Check the port"):
        first_chunk(f"{scheme}://127.0.0.1:{free_port()}/", timeout=30)


@pytest.mark.parametrize("scheme", ["https", "rtsps"])
def test_a_certificate_is_checked_against_the_systems_authorities(scheme, closing, certificate, monkeypatch):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*certificate)
    camera = closing(Camera(ROOM, speed=20, tls=tls))
    url = f"{scheme}://localhost:{camera.port}/"
    with pytest.raises(SourceLost, match=r"certificate was rejected \(self.signed.*verify = false"):
        first_chunk(url)
    assert camera.requests == []
    assert first_chunk(url, verify=False).samples.any()

    # As on Ubuntu, where Python knows of no file of authorities, and only of their folder.
    certificate[0].rename(certificate[0].with_name("ca-certificates.crt"))
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
    monkeypatch.setenv("SSL_CERT_DIR", str(certificate[0].parent))
    assert ssl.get_default_verify_paths().cafile is None
    assert first_chunk(url).samples.any()


def test_where_ffmpeg_checks_no_certificate_a_camera_that_cannot_be_checked_is_refused(monkeypatch):
    monkeypatch.setattr(stream, "FFMPEG_CHECKS_RTSPS", False)
    with socket.create_server(("127.0.0.1", 0)) as hung, pytest.raises(SourceLost, match="could not be checked"):
        first_chunk(f"rtsps://127.0.0.1:{hung.getsockname()[1]}/", timeout=0.5)


@pytest.mark.parametrize(
    "url",
    [
        "rtsp://admin:SECRET@cam:554/live",
        "rtsp://admin:SEC@RET@cam/live",
        "rtsp://admin:SEC/RET@cam/live",
        "rtsp://admin:SEC#RET@cam/live",
        "rtsp://admin:SECRETcam/live",
        "rtsp://cam/user=admin&password=SECRET&channel=1",
        "http://cam?password=SEC@RET",
    ],
)
def test_no_part_of_a_password_is_shown(url):
    shown = public_address(url) + Stream(url).name
    assert "SEC" not in shown and "RET" not in shown


@pytest.mark.parametrize("host", ["cam", "cam.local:554", "10.0.0.2:8554", "[fe80::1]:554"])
def test_the_host_and_port_are_shown(host):
    assert public_address(f"rtsp://admin:SECRET@{host}/live") == f"rtsp://{host}"
