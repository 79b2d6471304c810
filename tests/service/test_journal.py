import os
import subprocess
import sys

PROGRAM = """
import logging
from edgekde.daemon.logs import start_logging
start_logging("debug")
log = logging.getLogger("edgekde")
log.debug("detail")
log.info("%s: receiving", "door")
log.warning("rtsp://admin:secret@camera/")
log.error("first\\n<7>second")
"""


def logged(path, stream):
    with path.open("w") as file:
        status = os.fstat(file.fileno())
        env = {**os.environ, "JOURNAL_STREAM": stream or f"{status.st_dev}:{status.st_ino}"}
        subprocess.run([sys.executable, "-c", PROGRAM], stderr=file, env=env, check=True)
    return path.read_text().splitlines()


def test_each_line_for_the_journal_has_a_priority_and_no_time(tmp_path):
    assert logged(tmp_path / "journal", None) == [
        "<7>detail",
        "<6>door: receiving",
        "<4>rtsp://***@camera/",
        "<3>first",
        "<3><7>second",
    ]


def test_an_inherited_variable_changes_nothing(tmp_path):
    assert logged(tmp_path / "log", "8:1")[1].endswith(" INFO door: receiving")
