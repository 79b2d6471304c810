"""Events as a table for people, as lines of JSON, or as CSV."""

import csv
import json
import os
import shutil
import sys
from collections import Counter
from collections.abc import Iterable, Sequence

from edgekde.scanning.jobs import Done, Finding, Job


def clock_time(time_s: float) -> str:
    """As a player shows it: 1:02.5, or 1:01:02.5."""
    minutes, tenths = divmod(round(time_s * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return (f"{hours}:{minutes:02}" if hours else str(minutes)) + f":{tenths / 10:04.1f}"


def counted(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'' if count == 1 else 's'}"


def as_text(text: object) -> str:
    """A file's name may hold line breaks or a terminal's control codes. They are shown as escapes."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in str(text))


def crossing_counts(findings: Iterable[Finding]) -> list[str]:
    """As in "gate: 2 in, 1 out", for each line that was crossed."""
    counts = Counter((each.line, each.direction) for finding in findings for each in finding.event.crossings)
    lines = sorted({line for line, _ in counts})
    return [f"{line}: {counts[line, 'in']} in, {counts[line, 'out']} out" for line in lines]


class Format:
    """Is told of each event as it ends, and then of the end of its job. `done` is None if that was interrupted."""

    def event(self, finding: Finding) -> None:
        pass

    def done(self, job: Job, findings: Sequence[Finding], done: Done | None) -> None:
        pass


class JsonLines(Format):
    def event(self, finding: Finding) -> None:
        event = finding.event
        line = {
            "file": str(finding.file),
            **{name: round(getattr(event, name), 6) for name in ("start", "end", "announced")},
            "start_in_file": round(finding.start_in_file_s, 6),
            "extent": event.extent,
            "peak_area": round(event.peak_area, 6),
            "size": event.size,
            "zones": {
                zone: [{"start": round(motion.start, 6), "end": round(motion.end, 6)} for motion in stretches]
                for zone, stretches in event.by_zone.items()
            },
            "objects": [each._asdict() for each in event.objects],
            "crossings": [each._asdict() | {"time": round(each.time, 6)} for each in event.crossings],
            "clip": finding.clip and str(finding.clip),
        }
        print(json.dumps(line), flush=True)


class Csv(Format):
    _COLUMNS = "file,start,end,announced,start_in_file,peak_area,left,top,right,bottom,width,height,zones,clip"
    # A spreadsheet takes a cell that starts with one of these for a formula.
    _FORMULA = ("=", "+", "-", "@", "\t", "\r")

    def __init__(self, lines: Iterable[str]) -> None:
        """Each of the `lines` gets two columns, which count its crossings."""
        self._counted = [(line, direction) for line in lines for direction in ("in", "out")]
        self._write([*self._COLUMNS.split(","), *(f"{direction}:{line}" for line, direction in self._counted)])

    def event(self, finding: Finding) -> None:
        event = finding.event
        times = (round(time_s, 3) for time_s in (event.start, event.end, event.announced, finding.start_in_file_s))
        file, clip = (self._cell(str(path or ""), "./") for path in (finding.file, finding.clip))
        zones = self._cell(";".join(event.by_zone), "'")
        crossings = Counter[tuple[str, str]]((each.line, each.direction) for each in event.crossings)
        counts = (crossings[key] for key in self._counted)
        self._write([file, *times, round(event.peak_area, 6), *event.extent, *event.size, zones, clip, *counts])

    def _cell(self, text: str, guard: str) -> str:
        return guard + text if text.startswith(self._FORMULA) else text

    def _write(self, row: Sequence[object]) -> None:
        csv.writer(sys.stdout, lineterminator="\n").writerow(row)
        sys.stdout.flush()


class Tables(Format):
    """A table of each job's events, and a line that counts them. With `name_files`, that line heads the table."""

    def __init__(self, name_files: bool) -> None:
        self._name_files = name_files

    def done(self, job: Job, findings: Sequence[Finding], done: Done | None) -> None:
        count = _count(len(findings), done)
        if not self._name_files:
            if findings:
                _print_table(job, findings)
            if count:
                print(count.capitalize(), *(f"Crossings of {text}" for text in crossing_counts(findings)), sep="\n")
        elif count:
            print(f"{as_text(job.paths[0])}: {count}")
            if findings:
                _print_table(job, findings)
        sys.stdout.flush()


def _count(events: int, done: Done | None) -> str | None:
    """Of a file that has a fault and no events, only the fault is told: it must not pass for empty."""
    if not done:
        return f"{counted(events, 'event')} before the scan was stopped."
    count = f"{counted(events, 'event')} in {clock_time(done.length_s)}"
    if done.faults:
        return f"{count}, not counting what could not be read." if events else None
    return f"{count}."


def _print_table(job: Job, findings: Sequence[Finding]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    rows = [_cells(number, finding, len(job.paths) > 1) for number, finding in enumerate(findings, 1)]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    headings = [heading for heading in rows[0] if any(row[heading] for row in rows)]
    for index, heading in enumerate(headings):
        table.add_column(heading, justify="right" if index < 6 else "left", overflow="fold")
    for row in rows:
        table.add_row(*(row[heading] for heading in headings))
    # In a pipe, names must stay whole for the next program.
    width = shutil.get_terminal_size().columns if os.isatty(1) else 10_000
    # The table goes through `print`, which the progress bar moves out of the way for.
    console = Console(width=width, markup=False, emoji=False, highlight=False)
    with console.capture() as text:
        console.print(table)
    print("\n".join(line.rstrip() for line in text.get().splitlines()))


def _cells(number: int, finding: Finding, is_continuous: bool) -> dict[str, str]:
    event = finding.event
    return {
        "Event": str(number),
        "Start": clock_time(event.start),
        "End": clock_time(event.end),
        "Length": f"{event.duration_s:.1f} s",
        "Peak area": f"{event.peak_area:.1%}",
        "Extent (x1, y1, x2, y2)": ", ".join(map(str, event.extent)),
        "Zones": "\n".join(f"{zone} {clock_time(start)}-{clock_time(end)}" for zone, start, end in event.zones),
        "Crossings": "\n".join(crossing_counts([finding])),
        "Starts in": f"{as_text(finding.file)} at {clock_time(finding.start_in_file_s)}" if is_continuous else "",
        "Clip": as_text(finding.clip.name) if finding.clip else "",
    }
