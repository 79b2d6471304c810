import base64
import http.client
import json
import socket
import threading
from contextlib import closing, contextmanager
from functools import partial
from urllib.parse import urlsplit

import cv2
import numpy as np

from edgekde.config import load_config
from edgekde.daemon import Daemon
from edgekde.pictures import drawing
from edgekde.web.guard import MAX_WRONG_PASSWORDS
from edgekde.web.server import WebServer
from tests.support.waiting import PATIENCE_S, wait_until

MARKER = "Zq7marker"


def ask(url, path, body=None, **headers):
    with closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=PATIENCE_S)) as connection:
        headers = {name.replace("_", "-"): value for name, value in {"X_Edgekde": "1", **headers}.items() if value}
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        return response.status, response.read()


def login(password):
    return f"Basic {base64.b64encode(f'me:{password}'.encode()).decode()}"


@contextmanager
def in_process(daemon):
    config = load_config(daemon.folder / "config.toml", web="0")
    running = Daemon(config)
    running.companions.append(server := WebServer(config.web, running, "test"))
    thread = threading.Thread(target=running.run)
    thread.start()
    try:
        yield wait_until(lambda: server.url)
    finally:
        running.request_stop()
        thread.join()


def test_only_its_own_names_and_origin_are_answered(broker, daemon, quiet_video):
    camera = {"source": quiet_video, "username": MARKER, "password": MARKER}
    daemon.configure(broker, {"door": camera}, web={"names": ["Motion.test"]})
    with in_process(daemon) as url:
        port = urlsplit(url).port
        for host in (f"localhost:{port}", f"[::1]:{port}", "motion.test"):
            assert ask(url, "/api/state", Host=host, Origin=f"http://{host}")[0] == 200
        assert ask(url, "/api/state", Origin="https://motion.test")[0] == 200
        assert MARKER.encode() not in ask(url, "/api/state")[1]
        for host in (f"rebound.test:{port}", "localhost.rebound.test", "127.0.0.1.rebound.test", "["):
            assert {ask(url, path, Host=host)[0] for path in ("/", "/api/state")} <= {400, 403}
        for headers in (
            {"X_Edgekde": None},
            {"Origin": "http://other.test"},
            {"Origin": "null"},
            {"Origin": f"http://127.0.0.1:{port + 1}"},
            {"Sec_Fetch_Site": "same-site"},
        ):
            assert ask(url, "/api/frame", **headers)[0] == 403
            assert ask(url, "/api/change", '{"enabled": false}', **headers)[0] == 403
        assert {ask(url, path)[0] for path in ("/../guard.py", "/..%2Fguard.py", "/api/state?camera=x")} == {404}

        for body in ("", "[]", "[" * 100_000, '{"sensitivity": NaN}', '{"source": "0"}', '{"zones": {"\\ud800": 1}}'):
            assert ask(url, "/api/change", body)[0] == 400, body
        for edit in ({"table": "source"}, {"after": {"name": "a", "keys": {"mask_file": "mask.png"}}}, {"after": 1}):
            body = json.dumps({"table": "zones", "before": None, "after": None, **edit})
            assert ask(url, "/api/area", body)[0] == 400, body
        assert ask(url, "/api/change", '{"ignore": {"a": {"mask_file": "mask.png"}}}')[0] == 400
        for query in ("", "since=x&until=1", f"since=0&until={10**30}", "since=0&until=1&after=x"):
            assert ask(url, f"/api/history?{query}")[0] == 400, query
        assert {ask(url, f"/media/{kind}?event=../../config.toml")[0] for kind in ("clip", "picture")} == {404}
        assert ask(url, "/api/change", " " * 300_000)[0] == 413
        assert json.loads(ask(url, "/api/state")[1])["camera"]["enabled"]
    assert not list(daemon.state_dir.rglob("overrides*"))


def test_a_password_guards_everything_and_cannot_be_guessed_at_speed(broker, daemon, start_page, quiet_video):
    (daemon.folder / "secret").write_bytes(f"\ufeff{MARKER}\r\n".encode())
    daemon.configure(broker, {"door": {"source": quiet_video}}, web={"password_file": "secret"}, log_level="debug")
    url = start_page()
    paths = "/", "/page.js", "/api/state", "/api/frame", "/api/history", "/media/still.jpg", "/media/clip"
    assert {ask(url, path)[0] for path in paths} == {401}
    assert ask(url, "/api/relearn", "{}", Authorization="Basic é")[0] == 401
    assert ask(url, "/", Authorization=login(MARKER))[0] == 200
    assert ask(url, "/", Authorization=f"Basic {MARKER * 12_000}")[0] == 400
    assert {ask(url, "/", Authorization=login(f"{MARKER}{n}"))[0] for n in range(MAX_WRONG_PASSWORDS)} == {401}
    assert ask(url, "/", Authorization=login(MARKER))[0] == 429
    daemon.stop()
    assert MARKER not in daemon.log


def test_nothing_is_drawn_until_someone_asks_and_a_stop_frees_the_port(broker, daemon, pacing_video, monkeypatch):
    drawn, to_bgr = [], drawing.to_bgr
    monkeypatch.setattr(drawing, "to_bgr", lambda *arguments: drawn.append(1) or to_bgr(*arguments))
    subscriber = broker.subscribe()
    with in_process(daemon.configure(broker, {"door": {"source": pacing_video, "update_interval_s": 0.2}})) as url:
        subscriber.wait_until(lambda: len(subscriber.events()) > 1)
        assert drawn == []
        assert wait_until(lambda: ask(url, "/api/frame")[1]).startswith(b"\xff\xd8")
        count = len(subscriber.events())
        subscriber.wait_until(lambda: len(subscriber.events()) > count + 1)
        assert drawn == [1]
        assert ask(url, f"/api/thumbnail?event={subscriber.events()[0]['id']}")[0] == 200
    socket.create_server(("127.0.0.1", urlsplit(url).port)).close()
    assert "web" not in [thread.name for thread in threading.enumerate()]


def test_another_program_gets_a_clean_still_or_the_reason_for_none(broker, daemon, pacing_video):
    cameras = {"off": {"source": pacing_video, "enabled": False}, "door": {"source": pacing_video}}
    with in_process(daemon.configure(broker, cameras)) as url:
        still = partial(ask, url, "/media/still.jpg?camera=door", X_Edgekde=None)
        wait_until(lambda: json.loads(ask(url, "/api/state?camera=door")[1])["camera"]["motion"])
        image = cv2.imdecode(np.frombuffer(still()[1], np.uint8), cv2.IMREAD_COLOR).astype(int)
        assert image.shape[1] == 320
        # The tint of the foreground would raise both blue and red far above green.
        assert (image[..., ::2].min(axis=2) - image[..., 1]).max() < 50
        assert still(Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="document")[0] == 200
        for headers in ({"Sec_Fetch_Site": "cross-site"}, {"Origin": "http://other.test"}, {"Host": "other.test"}):
            assert still(**headers)[0] == 403
        assert ask(url, "/media/still.jpg?camera=off") == (503, b"Detection is switched off.")


def test_a_port_in_use_is_one_line(broker, daemon, quiet_video):
    assert daemon.start("--source", quiet_video, "--broker", broker.address, "--web", str(broker.port)).wait() == 1
    (error,) = [line for line in daemon.log.splitlines() if "edgekde: " in line]
    assert f"port {broker.port}: Address already in use" in error
    assert "Traceback" not in daemon.log
