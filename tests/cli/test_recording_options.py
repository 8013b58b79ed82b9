"""What the options of `record` ask the engine to do."""

import argparse

import pytest

from blockwatt.base.errors import BlockwattError
from blockwatt.cli.recording import add_recording_arguments, request_from
from blockwatt.engine.options import SpanRule


def request(*options):
    parser = argparse.ArgumentParser()
    add_recording_arguments(parser)
    return request_from(parser.parse_args([*options, "--", "guest"]))


def test_modes_and_limits():
    usual = request()
    assert (usual.guest.calls, usual.guest.cache, usual.guest.tracing) == (True, "sampled", True)
    other = request("--no-calls", "--cache", "Exact", "--max-instructions=1e11", "--timeout=1.5h")
    assert (other.guest.calls, other.guest.cache) == (False, "exact")
    assert (other.guest.max_instructions, other.timeout_seconds) == (10**11, 5400)


def test_tracing_starts_off_only_if_a_function_switches_it_on():
    guest = request("--trace-from", "a", "--trace-from", " b", "--trace-until", "c").guest
    assert (guest.tracing, guest.trace_from, guest.trace_until) == (False, ("a", "b"), ("c",))
    assert request("--trace-until", "c").guest.tracing


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("solve", ("solve", "solve")),
        ("gc = collect", ("gc", "collect")),
        ("stop..start", ("stop..start", "stop", "start")),
        ("pause=a::stop .. a::start", ("pause", "a::stop", "a::start")),
        ("f.part.0", ("f.part.0", "f.part.0")),
        ("a::operator==", ("a::operator==", "a::operator==")),
        ("copy=a::operator=", ("copy", "a::operator=")),
        ("log(char const*, ...)", ("log(char const*, ...)", "log(char const*, ...)")),
    ],
)
def test_a_span_is_read(text, rule):
    assert request("--span", text).guest.spans == (SpanRule(*rule),)


@pytest.mark.parametrize("text", ["", "name=", "=f", "a..", "..b", "a..b..c"])
def test_a_wrong_span_is_refused(text):
    with pytest.raises(BlockwattError, match="a span is"):
        request("--span", text)
