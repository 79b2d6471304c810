import re
import subprocess
import sys
import urllib.request

from edgekde.cli import main
from tests.support.daemon import EDGEKDE
from tests.support.waiting import wait_until


def test_the_demo_shows_a_visitor_as_a_subscriber_sees_it():
    done = subprocess.run([*EDGEKDE, "demo", "--seconds", "7"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    story = (
        "available +online",
        "motion +ON",
        "events +new",
        "mask +a PNG",
        "gate/crossed +in, by object",
        "events +end",
        "OFF",
        "available +offline",
    )
    assert re.search(".*".join(story), done.stdout, re.DOTALL), done.stdout


def test_with_the_page_it_runs_until_it_is_stopped(tmp_path):
    with (output := tmp_path / "output").open("w") as file:
        demo = subprocess.Popen([*EDGEKDE, "demo", "--seconds", "1", "--web", "0"], stdout=file, stderr=file)
    try:
        url = wait_until(lambda: re.search(r"Open (\S+) ", output.read_text()), explain=output.read_text)[1]
        wait_until(lambda: re.search("status +online", output.read_text()))
        request = urllib.request.Request(f"{url}api/frame", headers={"X-Edgekde": "1"})
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            assert response.headers["Content-Type"] == "image/jpeg"
    finally:
        demo.terminate()
    assert (demo.wait(), "Traceback" in output.read_text()) == (0, False)


def test_a_port_in_use_is_one_line(broker, capsys, monkeypatch):
    monkeypatch.setattr("edgekde.cli.demo.start_logging", lambda _: None)
    assert main(["demo", "--port", str(broker.port)]) == 1
    assert "cannot be used" in capsys.readouterr().err


def test_without_its_extra_it_says_what_to_install(capsys, monkeypatch):
    monkeypatch.setattr("edgekde.cli.demo.start_logging", lambda _: None)
    monkeypatch.setitem(sys.modules, "amqtt.broker", None)
    assert main(["demo"]) == 1
    assert "[demo]" in capsys.readouterr().err
