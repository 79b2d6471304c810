import re
import subprocess
import sys

from edgekde.cli import main
from tests.support.daemon import EDGEKDE


def test_the_demo_shows_a_visitor_as_a_subscriber_sees_it():
    done = subprocess.run([*EDGEKDE, "demo", "--seconds", "6"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    story = (
        "available +online",
        "motion +ON",
        "events +new",
        "mask +a PNG",
        "events +end",
        "OFF",
        "available +offline",
    )
    assert re.search(".*".join(story), done.stdout, re.DOTALL), done.stdout


def test_a_port_in_use_is_one_line(broker, capsys, monkeypatch):
    monkeypatch.setattr("edgekde.cli.demo.start_logging", lambda _: None)
    assert main(["demo", "--port", str(broker.port)]) == 1
    assert "cannot be used" in capsys.readouterr().err


def test_without_its_extra_it_says_what_to_install(capsys, monkeypatch):
    monkeypatch.setattr("edgekde.cli.demo.start_logging", lambda _: None)
    monkeypatch.setitem(sys.modules, "amqtt.broker", None)
    assert main(["demo"]) == 1
    assert "[demo]" in capsys.readouterr().err
