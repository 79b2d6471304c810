import re
import shutil
import socket

import pytest

from edgekde.daemon import identity
from edgekde.daemon.identity import claim_node
from edgekde.types import InputError


@pytest.fixture(autouse=True)
def _a_fresh_pi(monkeypatch, tmp_path):
    monkeypatch.setattr(socket, "gethostname", lambda: "RaspberryPi.local")
    monkeypatch.setattr(identity, "SERIAL_NUMBER", tmp_path / "serial")


def name_in(state_dir):
    node = claim_node(None, state_dir)
    node.release()
    return node.name


def test_boards_with_one_host_name_differ_and_each_keeps_its_name(tmp_path, monkeypatch):
    first = name_in(tmp_path / "a")
    assert re.fullmatch("raspberrypi-[0-9a-f]{6}", first)
    assert name_in(tmp_path / "b") != first
    monkeypatch.setattr(socket, "gethostname", lambda: "a-new-container")
    assert name_in(tmp_path / "a") == first


def test_a_copied_card_gets_a_name_of_its_own(tmp_path):
    (tmp_path / "serial").write_text("10000000aaaaaaaa\0")
    original = name_in(tmp_path / "a")
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    (tmp_path / "serial").write_text("10000000bbbbbbbb\0")
    assert name_in(tmp_path / "b") != original


def test_without_a_state_folder_the_hardware_gives_a_lasting_name(tmp_path, caplog):
    (tmp_path / "file").touch()
    unusable = tmp_path / "file/state"
    assert name_in(unusable) == name_in(unusable)
    names = set()
    for serial in ("aaaa", "aaaa", "bbbb"):
        (tmp_path / "serial").write_text(serial)
        names.add(name_in(unusable))
    assert len(names) == 2
    assert "comes from the hardware" in caplog.text


def test_a_damaged_identity_is_reported_and_left_alone(tmp_path, caplog):
    (tmp_path / "identity.json").write_bytes(b"\xff{")
    assert name_in(tmp_path) == name_in(tmp_path)
    assert "it is damaged" in caplog.text
    assert (tmp_path / "identity.json").read_bytes() == b"\xff{"


def test_two_daemons_on_one_board_do_not_share_a_name(tmp_path):
    first, named = claim_node(None, tmp_path), claim_node("garage", tmp_path)
    assert name_in(tmp_path) == f"{first.name}-2"
    with pytest.raises(InputError, match="garage is already running"):
        claim_node("garage", tmp_path)
    first.release()
    named.release()
    assert name_in(tmp_path) == first.name
