"""Logs in the shape that Navitas's JSONGenerator writes."""

import json

import pytest
from pytest import approx
from support.phones import answer, complaint, noted

EPOCH_MS = 1_650_000_000_000


def cpu(ms, is_entry, little, big, thread=1, brightness=0):
    """Cores 0 and 4 have spent that many ticks at 1200 MHz."""
    cores = [
        {"kernel": core, "details": [{"frequency": 1_200_000, "timestamp": ticks}]}
        for core, ticks in ((0, little), (4, big))
    ]
    header = {"timestamp": EPOCH_MS + ms, "processID": 7, "threadID": thread}
    return {
        "header": header | {"methodName": "Main.work", "isEntry": is_entry},
        "body": [
            {"component": "cpuTimeInStates", "details": cores},
            {"component": "brightness", "details": brightness},
        ],
    }


def reading(ms, value, hertz=2.0):
    return {"header": {"frequency": hertz, "timestamp": EPOCH_MS + ms}, "body": {"common": value}}


@pytest.fixture
def words(arguments, save):
    def make(logs, *rows):
        tests = [{"testName": name, "logs": each} for name, each in logs.items()]
        log = save("logs.json", json.dumps({"tests": tests}).encode("utf-16"))
        return *arguments(*rows, form=2), "--activity", log

    return make


def test_nested_methods_and_other_threads_count_once(words):
    records = [
        cpu(0, False, 990, 490),
        cpu(0, True, 1000, 500),
        cpu(500, True, 1050, 510),
        cpu(600, True, 1060, 512, thread=2),
        cpu(1000, False, 1100, 520),
        cpu(2000, False, 1200, 540),
        cpu(3000, False, 1300, 550, thread=2),
        cpu(9000, True, 1900, 900),
        cpu(9000, False, 1901, 900),
        cpu(9500, True, 1950, 950),
    ]
    result = answer(*words({"a": {"cpu": records}}))
    assert result["totals"]["cpu_mah"] * 3600 == approx(3.01 * 140 + 0.5 * 200, rel=1e-4)
    assert result["totals"]["display_mah"] is None
    assert noted(result, "2 CPU records") and noted(result, "upper bound")
    assert not noted(result, "milliseconds")


def test_timestamps_in_seconds_get_a_note(words):
    records = [cpu(0, True, 1000, 500), cpu(3, False, 1300, 550)]
    assert noted(answer(*words({"a": {"cpu": records}})), "milliseconds")


def test_seconds_since_1970_are_refused(words):
    records = [reading(1_700_000_000 + second - EPOCH_MS, 128) for second in (0, 3)]
    assert "seconds since 1970" in complaint(*words({"a": {"gpu": records}}))


def test_gpu_readings_cover_the_time_since_the_one_before(words):
    result = answer(*words({"a": {"gpu": [reading(0, 128), reading(3000, 256)]}}))
    milliwatt_seconds = 0.5 * (5.6 * 50 + 138.99) + 3 * (9.87 * 100 + 153.1)
    assert result["totals"]["joules"] == approx(milliwatt_seconds / 1000)


def test_radios_take_androids_last_total_and_an_empty_test_has_no_data(words):
    wifi = [reading(0, 0.02), reading(500, 0.31), reading(900, 0.3)]
    logs = {"a": {"wifi": wifi, "bluetooth": [reading(0, 0.004, hertz=-1)]}, "empty": {}}
    a, empty = answer(*words(logs))["rows"]
    assert (a["wifi_mah"], a["bluetooth_mah"], a["cpu_mah"]) == (approx(0.3), 0.004, None)
    assert set(empty.values()) == {"empty", 0, None}


def test_a_log_and_a_csv_make_one_test(words):
    records = [cpu(0, True, 0, 0, brightness=51), cpu(2000, False, 200, 0)]
    (row,) = answer(*words({"a": {"cpu": records}}, "a,wifi,0,2"))["rows"]
    charges = [row[f"{component}_mah"] * 3600 for component in ("cpu", "display", "wifi")]
    assert (row["seconds"], charges) == (2, approx([280, 2 * (70 + 50), 240]))


def test_a_wrong_record_is_named(words, arguments, save):
    wrong = words({"a": {"gpu": [reading(0, 1), reading(1, float("nan"))]}})
    assert "test 'a', gpu record 2: expected \"common\"" in complaint(*wrong)
    # Not the record that was read last, which is sound.
    wrong = words({"a": {"gpu": [reading(0, 1)], "wifi": 5}})
    assert 'logs.json: test 1: expected "wifi", a list' in complaint(*wrong)
    for text, cause in (('{"tests":\n[', "line 2"), ("[]", '"tests"'), ("[" * 10**5, "deep")):
        assert cause in complaint(*arguments(), "--activity", save("logs.json", text))


def test_records_that_two_logs_have_count_once(arguments, save):
    def totals(*spans):
        words = list(arguments(form=2))
        for first, last in spans:
            steps = range(first, last)
            logs = {"wifi": [reading(1000 * n, n + 1) for n in steps]}
            logs["cpu"] = [cpu(1000 * n, n % 2 == 0, 100 * n, 0) for n in steps]
            text = json.dumps({"tests": [{"testName": "a", "logs": logs}]})
            words += ["--activity", save(f"{len(words)}.json", text)]
        return answer(*words)["totals"]

    whole = totals((0, 8))
    assert (whole["wifi_mah"], whole["cpu_mah"] * 3600) == approx((8, 4 * 140))
    assert totals((0, 8), (0, 8)) == totals((3, 8), (0, 5)) == whole
    assert totals((0, 3), (5, 8), (2, 6)) == whole
    assert totals((0, 2), (10, 12))["cpu_mah"] * 3600 == approx(2 * 140)
