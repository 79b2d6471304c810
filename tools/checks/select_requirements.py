"""Filters a lock file, from stdin, down to the lines for one Python version and machine."""

import sys

from packaging.requirements import Requirement

version, machine = sys.argv[1:]
target = {"python_version": version, "python_full_version": f"{version}.0", "platform_machine": machine}
for line in sys.stdin.read().replace("\\\n", " ").splitlines():
    if line.strip() and not line.lstrip().startswith("#"):
        text, _, hashes = line.partition("--hash")
        requirement = Requirement(text)
        if not requirement.marker or requirement.marker.evaluate(target):
            print(f"{requirement.name}{requirement.specifier} --hash{hashes}")
