"""The JSON API, as docs/api.md describes it, and who may use it."""

import http.client
import io
import os
import re
import stat
from pathlib import Path
from urllib.parse import quote

import numpy as np
import soundfile

from edge_ffcac.runtime.audio.sources import File
from edge_ffcac.runtime.home import Home
from edge_ffcac.runtime.storage.state_db import open_state
from edge_ffcac.service.client.control import Control
from edge_ffcac.service.listening.loop import Monitor
from edge_ffcac.service.web.app import make_app
from edge_ffcac.service.web.enrollment_routes import UPLOAD_BYTES, Enrolling
from support.rig import RATE, wav
from support.servers import Camera


def signed(listen):
    return {"Authorization": f"Bearer {listen.token}"}


def upload(listen, query, files):
    parts = [
        b'--cut\r\nContent-Disposition: form-data; name="file"; filename="%s"\r\n\r\n%s\r\n' % (name.encode(), content)
        for name, content in files
    ]
    headers = {"Content-Type": "multipart/form-data; boundary=cut", **signed(listen)}
    return listen.request("POST", f"/api/uploads?{query}", b"".join(parts) + b"--cut--\r\n", headers)


def shots(listen):
    return {info["label"]: info["shots"] for info in listen.get("/api/classes")}


def test_every_route_is_documented(home_path):
    with Home(home_path) as home:
        monitor = Monitor(home, [File(home_path)])
        routes = make_app(monitor, Enrolling(monitor), "test", []).router.routes()
    served = {f"{route.method} {route.resource.canonical}" for route in routes if route.method != "HEAD"}
    text = (Path(__file__).parents[2] / "docs" / "api.md").read_text()
    documented = set(re.findall(r"^\| `([A-Z]+ /[^`?]+)", text, re.MULTILINE))
    assert documented == {route for route in served if "." not in route and route != "GET /"}


def test_classes_shots_and_settings(start, sounds):
    listen = start("listen", "-", "--port", 0)
    label = quote("../Hähn & 鶏")
    status, change = upload(listen, f"label={label}", [("../../x.wav", wav(shot)) for shot in sounds.roosters[:3]])
    assert status == 200 and change["added"] == 3, change
    first = listen.get(f"/api/shots?label={label}")[0]
    assert soundfile.info(io.BytesIO(listen.get(f"/api/shots/{first['id']}/audio"))).samplerate == RATE
    assert listen.request("DELETE", f"/api/shots/{first['id']}")[0] == 200
    assert listen.request("POST", f"/api/classes/rename?label={label}", {"label": "rooster"})[0] == 200
    assert listen.request("DELETE", "/api/classes?label=siren")[0] == 200
    assert shots(listen) == {"dog": 5, "rooster": 2}
    assert listen.request("PATCH", "/api/classes?label=dog", {"threshold": 0.77, "merge_gap": 9})[0] == 200
    assert listen.request("PATCH", "/api/classes?label=dog", {"merge_gap": None})[0] == 200
    assert listen.get("/api/classes")[0]["merge_gap"] < 9
    assert listen.request("PATCH", "/api/settings", {"sensitivity": 1, "keep_audio": None})[0] == 200
    assert listen.get("/api/settings")["sensitivity"] == 1
    listen.feed(sounds.room[: 3 * RATE])
    listen.until(lambda: [row["threshold"] for row in listen.get("/api/live")["scores"]][:1] == [0.77])


def test_what_is_ignored_is_listed_played_and_removed(start, sounds):
    listen = start("listen", "-", "--port", 0)
    assert upload(listen, "background=true", [("..", wav(np.concatenate(sounds.roosters)))])[0] == 200
    room, crows = listen.get("/api/ignored")
    assert (crows["kind"], crows["seconds"]) == ("background", 7.5)
    assert soundfile.info(io.BytesIO(listen.get(f"/api/ignored/{crows['id']}/audio?start=6"))).duration == 1.5
    assert listen.request("DELETE", f"/api/ignored/{crows['id']}")[0] == 200
    assert listen.get("/api/ignored") == [room]


def test_readers_are_answered_while_many_changes_wait_for_another_writer(start, home_path):
    listen = start("listen", "-", "--port", 0)
    changes = [http.client.HTTPConnection(listen.url.removeprefix("http://")) for _ in range(os.cpu_count() + 5)]
    with open_state(home_path / "state.db", write=True):
        for change in changes:
            change.request("PATCH", "/api/settings", '{"sensitivity": 0.25}', signed(listen))
        assert [listen.get("/api/settings")["sensitivity"] for _ in range(3)] == [0.5] * 3
    for change in changes:
        assert change.getresponse().status == 200
        change.close()
    assert listen.get("/api/settings")["sensitivity"] == 0.25


def test_an_event_that_is_under_way_follows_its_class(start, sounds):
    listen = start("listen", "-", "--live", "--json", "--port", 0)

    def change_during_a_wail(times, *request):
        listen.feed(np.r_[sounds.room[:RATE], sounds.wail[: 3 * RATE]])
        listen.heard(times)
        assert listen.request(*request)[0] == 200
        listen.until(lambda: listen.feed(sounds.room[:RATE]) or len(listen.events(event="end")) == times)

    def kept():
        return [event["label"] for event in listen.get("/api/events")]

    change_during_a_wail(1, "POST", "/api/classes/rename?label=siren", {"label": "alarm"})
    listen.until(lambda: kept() == ["alarm"])
    change_during_a_wail(2, "DELETE", "/api/classes?label=alarm")
    listen.feed(sounds.bark)
    listen.until(lambda: "dog" in kept())
    assert kept() == ["dog"]


def test_bad_requests_get_a_sentence_and_change_nothing(start, sounds):
    listen = start("listen", "-", "--port", 0)
    for method, route, body, message in [
        ("PATCH", "/api/settings", {"sensitivty": 1}, "Did you mean 'sensitivity'"),
        ("PATCH", "/api/settings", {"sensitivity": "high"}, "gives sensitivity as text. Expected a number"),
        ("PATCH", "/api/settings", {"sensitivity": 7}, "Expected a number from 0 to 1"),
        ("PATCH", "/api/settings", b"[", "one JSON object"),
        ("PATCH", "/api/settings", b" " * 70000, "Too Large"),
        ("PATCH", "/api/classes?label=dog", {"treshold": None}, "Did you mean 'threshold'"),
        ("PATCH", "/api/classes?label=dog", {"threshold": True}, "Expected a number from 0.01 to 2"),
        ("POST", "/api/classes/rename?label=dog", {}, "needs the key 'label'"),
        ("DELETE", "/api/ignored/1", None, "no ignored sound 1"),
        ("DELETE", "/api/classes", None, "needs 'label'"),
        ("DELETE", "/api/classes?label=cat", None, "cat"),
        ("GET", "/api/events?limit=-1", None, "whole number"),
        ("GET", "/api/events/99/audio", None, "99"),
        ("GET", "/api/shots/x/audio", None, "Not Found"),
        ("GET", "/api/live?source=attic", None, "The sources are: stdin"),
        ("PUT", "/api/events/1/correction", {}, "either wrong"),
        ("POST", "/api/enrollments", {}, "either a label"),
        ("POST", "/api/enrollments", {"label": "cat"}, "not heard"),
        ("GET", "/api/enrollments/1", None, "is over"),
    ]:
        status, answer = listen.request(method, route, body)
        assert 400 <= status < 500 and message in answer["error"], (route, answer)

    good = ("good.wav", wav(sounds.roosters[0]))
    status, answer = upload(listen, "label=cat", [good, ("Memo 2.m4a", b"not sound")])
    assert status == 400 and answer["error"].startswith("Memo 2.m4a could not be read")
    assert upload(listen, "label=cat", [good] * 51)[0] == 413
    connection = http.client.HTTPConnection(listen.url.removeprefix("http://"))
    connection.request("POST", "/api/uploads?label=cat", headers={"Content-Length": UPLOAD_BYTES + 1, **signed(listen)})
    assert connection.getresponse().status == 413  # before any of it is sent
    connection.close()
    assert shots(listen) == {"dog": 5, "siren": 5} and "Traceback" not in listen.log


def test_the_socket_is_its_owners_alone_and_survives_a_kill(start, closing, home_path, sounds):
    camera = closing(Camera(sounds.room))
    arguments, path = ["listen", f"rtsp://127.0.0.1:{camera.port}/"], home_path / "control.sock"
    first = start(*arguments)
    first.said("hearing")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    first.close()
    second = start(*arguments, "--name", "second")
    second.said("hearing")
    assert Control(home_path).call("GET", "/api/status")["device"] == "second"
    assert second.stop() == 0 and not path.exists()
