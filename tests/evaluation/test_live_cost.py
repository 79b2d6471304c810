import subprocess
import sys

import psutil
import pytest

from edgekde.evaluation.live_cost import cpu_s

WORKS_BRIEFLY = "import time; sum(range(100_000)); print(time.process_time(), flush=True); input()"


def test_another_processs_cpu_is_measured_more_finely_than_in_ticks():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", WORKS_BRIEFLY], **pipes) as child:
        process = psutil.Process(child.pid)
        own_s = float(child.stdout.readline())
        assert cpu_s([process]) == pytest.approx(own_s, abs=0.003)
        child.communicate("\n")
    with pytest.raises(ProcessLookupError):
        cpu_s([process])
