import argparse
import tempfile
from pathlib import Path

import cv2

from tools import benchmark
from tools.benchmark import daemon, history, library, motion

PARTS = {
    "apply": library.apply,
    "scan": library.scan,
    "motion": motion.motion,
    "run": daemon.run,
    "latency": daemon.latency,
    "web": daemon.web,
    "history": history.history,
}

parser = argparse.ArgumentParser(description=benchmark.__doc__)
parser.add_argument("parts", nargs="+", choices=PARTS)
parser.add_argument(
    "--files", nargs="+", type=Path, metavar="VIDEO", help="time `scan` on these, not on generated ones"
)
args = parser.parse_args()
if args.files:
    PARTS["scan"] = lambda _folder: library.scan_files(args.files)
cv2.setNumThreads(1)
with tempfile.TemporaryDirectory(prefix="edgekde-") as folder:
    for part in args.parts:
        PARTS[part](Path(folder))
        print()
