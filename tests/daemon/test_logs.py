import logging

from edgekde.daemon.logs import RateLimit


def shown(lines):
    """Of (time_s, format, *arguments)."""
    now_s, passed = 0, []
    limit = RateLimit(lambda: now_s)
    for now_s, text, *arguments in lines:  # noqa: B007
        record = logging.LogRecord("edgekde", logging.WARNING, "", 0, text, tuple(arguments), None)
        if limit.filter(record):
            passed.append(record.getMessage())
    return passed


def test_an_hour_of_one_fault_logs_a_few_lines_and_counts_the_rest():
    assert shown((second, "%s: offline: try %d", "door", second) for second in range(0, 3610, 7)) == [
        "door: offline: try 0",
        "door: offline: try 7",
        "door: offline: try 14 [more like it will be counted, not shown]",
        "door: offline: try 1806 [and 255 like it, not shown]",
        "door: offline: try 3605 [and 256 like it, not shown]",
    ]


def test_a_noisy_camera_does_not_silence_another_or_another_fault():
    noise = [(second, "%s: offline", "door") for second in range(100)]
    assert shown([*noise, (100, "%s: offline", "yard"), (100, "%s: stuck", "door")])[-2:] == [
        "yard: offline",
        "door: stuck",
    ]


def test_a_changing_count_is_one_kind_of_line():
    assert len(shown((0, "lost so far: %d", lost) for lost in range(1000))) == 3
