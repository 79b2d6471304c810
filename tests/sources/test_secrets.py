"""Passwords reach the camera as meant, and nothing else."""

import subprocess
from pathlib import Path
from urllib.parse import quote, unquote

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from edgekde.sources import Capture, Offline, SourceSettings
from edgekde.sources.address import login_urls, parse_source
from edgekde.sources.geometry import Geometry
from edgekde.sources.live import connection
from edgekde.sources.worker.messages import Job
from edgekde.types import Frame, InputError
from tests.support.cameras import MjpegServer, wait_for
from tests.support.rtsp import RtspServer
from tests.support.videos import card, write_video

MARKER = "Zq7marker"
AWKWARD = f"p@ss #%41%:/?+ é{MARKER}"
seeded = settings(derandomize=True, max_examples=300, deadline=None)
passwords = st.text("@#%:/? +&=\\\"'[].40aé", max_size=12)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("card") / "card.mp4", [card()] * 10)


@pytest.fixture(scope="module", params=["digest", "basic", "mjpeg"])
def camera(request, video):
    if request.param == "mjpeg":
        server = MjpegServer([card()], password=AWKWARD)
    else:
        server = RtspServer(video, password=AWKWARD, digest=request.param == "digest")
    with server:
        yield f"{server.url.partition(':')[0]}://{{}}127.0.0.1:{server.port}/stream"


def test_an_awkward_password_works_however_it_is_given(camera, tmp_path):
    (tmp_path / "password").write_bytes(f"\ufeff{AWKWARD} \r\n".encode())
    ways = [
        {"source": camera.format(f"admin:{AWKWARD}@")},
        {"source": camera.format(f"admin:{quote(AWKWARD, safe='')}@")},
        {"source": camera.format(""), "username": "admin", "password": AWKWARD},
        {"source": camera.format("admin:stale@"), "password": quote(AWKWARD, safe="")},
        {"source": camera.format("admin@"), "password_file": tmp_path / "password"},
    ]
    for way in ways:
        with Capture(SourceSettings(**way)) as capture:
            assert wait_for(capture, Frame).source_size == (320, 180)


def test_a_wrong_password_is_named_as_the_fault_but_not_shown(camera, capfd):
    with Capture(SourceSettings(source=camera.format(f"admin:{MARKER}%40@"))) as capture:
        reason = wait_for(capture, Offline).reason
    assert "user name and password" in reason
    assert MARKER not in reason + "".join(capfd.readouterr())


def test_a_capture_process_shows_no_secret_to_the_process_list(video, monkeypatch):
    monkeypatch.setenv("EDGEKDE_MQTT__PASSWORD", MARKER)
    with RtspServer(video, password=MARKER) as server, Capture(SourceSettings(source=server.url)) as capture:
        wait_for(capture, Frame)
        process = Path(f"/proc/{capture._worker.pid}")
        assert MARKER.encode() not in (process / "cmdline").read_bytes() + (process / "environ").read_bytes()


def test_a_proxy_in_the_environment_is_not_given_the_login(monkeypatch):
    with MjpegServer([card()], password=MARKER) as server, MjpegServer([card()]) as proxy:
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.port}")
        monkeypatch.delenv("no_proxy", raising=False)
        with Capture(SourceSettings(source=server.url, username="admin", password=MARKER)) as capture:
            wait_for(capture, Frame)
        assert proxy.requests == []


@pytest.fixture
def pem(tmp_path):
    path = tmp_path / "camera.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=camera -keyout - -addext subjectAltName=IP:127.0.0.1"
    path.write_bytes(subprocess.check_output(request.split(), stderr=subprocess.DEVNULL))
    return path


def test_the_systems_certificates_are_used_where_python_knows_of_none(pem, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(pem.with_name("absent.pem")))
    monkeypatch.setattr(connection, "_DEBIAN_CERTIFICATES", str(pem))
    with MjpegServer([card()], certificate=pem) as server:
        job = Job("http", [server.url], Geometry(), 10, None, 5, tls_verify=True, ca_file=None, camera_options={})
        with connection.open_url(job, {}, "mpjpeg") as container:
            assert container.streams.video


@pytest.mark.parametrize("protocol", ["https", "rtsps"])
def test_tls_verifies_the_camera_unless_told_not_to(protocol, video, pem):
    server = MjpegServer([card()], certificate=pem) if protocol == "https" else RtspServer(video, certificate=pem)
    with server:
        with Capture(SourceSettings(source=server.url)) as capture:
            item = wait_for(capture, (Frame, Offline))
            assert isinstance(item, Offline)
            assert "ca_file" in item.reason
        for trust in ({"ca_file": pem}, {"tls_verify": False}):
            with Capture(SourceSettings(source=server.url, **trust)) as capture:
                wait_for(capture, Frame)


@pytest.mark.parametrize(
    "source",
    [
        f"rtsp://admin:{MARKER}@cam/stream",
        f"RTSP://admin:12/{MARKER}@cam",
        f"http://cam/video.cgi?user=admin&pwd={MARKER}",
        f"rtsp://192.168.1.9:554/user=admin_password={MARKER}@1_channel=1.sdp",
        f"rtsps://cam:7441/{MARKER}?enableSrtp",
        f"rtsp:/admin:{MARKER}@cam/stream",
        f"rtsp//admin:{MARKER}@cam/stream",
        f"admin:{MARKER}@cam/stream",
        f'"rtsp://admin:{MARKER}@cam/stream"',
        f"rtmp://admin:{MARKER}@cam/stream",
        f"rtsp://admin:{MARKER}",
        f"rtsp://admin:{MARKER}@",
        f"rtsp://admin:{MARKER}@cam:99999/",
        f"rtsp://admin:{MARKER}\n@cam/",
        f"cam/video.cgi?pwd={MARKER}",
        f"rtsp://admin:secret@cam.local/token@{MARKER}",
    ],
)
def test_neither_a_source_nor_its_refusal_shows_a_secret(source):
    try:
        camera = SourceSettings(source=source)
        shown = f"{camera!r} {camera} {camera.shown_source} {camera.address}"
    except ValidationError as error:
        shown = str(error)
    assert MARKER not in shown


@seeded
@given(passwords, st.booleans(), st.sampled_from(["cam", "10.0.0.7:8554", "[fe80::1]:554", "cam.local"]))
def test_any_password_in_a_url_is_among_the_readings_and_goes_to_the_right_host(password, escaped, host):
    try:
        address = parse_source(f"rtsp://admin:{quote(password, safe='') if escaped else password}@{host}/a?b=c")
    except InputError as error:
        assume(escaped or "two ways" not in str(error))
        raise
    assert address.target == f"rtsp://{host}/a?b=c"
    logins = [url.removeprefix("rtsp://").removesuffix(f"@{host}/a?b=c") for url in login_urls(address, None, None)]
    assert not set("".join(logins)) & set("@#/? ")
    assert f"admin:{password}" in map(unquote, logins[:1] if escaped else logins)


@seeded
@given(passwords)
def test_a_password_of_its_own_is_first_taken_as_it_stands(password):
    first = SourceSettings(source="rtsp://cam/a", username="me@home", password=password).secret_urls()[0]
    assert first.count("@") == 1
    assert unquote(first) == f"rtsp://me@home:{password}@cam/a"


@seeded
@given(st.sampled_from(["", "rtsp://", "http://a:", "/dev/", "~", "rpicam"]), st.text(max_size=40) | passwords)
def test_any_text_is_read_or_cleanly_refused(start, rest):
    try:
        address = parse_source(start + rest)
    except InputError:
        return
    assert address.target
    assert address.kind not in ("rtsp", "http") or "@" not in address.shown


def test_a_login_that_ffmpeg_would_cut_short_is_refused():
    with pytest.raises(InputError, match="too long"):
        SourceSettings(source="rtsp://cam", username="admin", password="@" * 50).secret_urls()


@pytest.mark.parametrize(("content", "cause"), [(None, "cannot be read"), (b"", "first line"), (b"\xff\xfe", "UTF-8")])
def test_a_bad_password_file_takes_the_camera_offline_with_the_cause(content, cause, tmp_path):
    if content is not None:
        (tmp_path / "password").write_bytes(content)
    with MjpegServer([card()], password=MARKER) as server:
        settings = SourceSettings(source=server.url, username="admin", password_file=tmp_path / "password")
        with Capture(settings) as capture:
            assert cause in wait_for(capture, Offline).reason
            assert server.requests == []
