"""Which of a guest's random bytes repeat, and for whom."""

import itertools
import stat

import pytest
from support import build, record

import blockwatt

GUEST = r"""
#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <unistd.h>
static unsigned char bytes[16];
static void show(const unsigned char *at) {
    for (int i = 0; i < 16; i++) printf("%02x", at[i]);
    puts("");
}
static void ask(int flags) { getrandom(bytes, 16, flags), show(bytes); }
static void from(const char *path) { read(open(path, O_RDONLY), bytes, 16), show(bytes); }
int main(void) {
    show((void *)getauxval(AT_RANDOM)), ask(GRND_NONBLOCK), ask(GRND_INSECURE);
    ask(0), ask(0), ask(GRND_RANDOM), from("/dev/urandom"), from("/dev/random");
    from("/proc/sys/kernel/random/uuid");
}
"""


@pytest.fixture
def draw(tmp_path, monkeypatch):
    """Gives the bytes for hash tables, those for keys, and the run."""
    numbers = itertools.count()

    def run(user, *options):
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / user))
        done = record(tmp_path / f"{next(numbers)}.duckdb", [build(GUEST, "arm")], *options)
        lines = done.stdout.split()
        assert (done.status, len(set(lines))) == (0, 9)
        return lines[:3], set(lines[3:]), done

    return run


def test_keys_repeat_for_one_user_alone_and_no_run_holds_the_secret(draw, tmp_path):
    (hashing, keys, run), again, other = draw("ann"), draw("ann"), draw("bob")
    assert (hashing, keys) == again[:2]
    assert (other[0], keys & other[1]) == (hashing, set())
    (secret,) = (tmp_path / "ann/blockwatt").iterdir()
    assert [stat.S_IMODE(p.stat().st_mode) for p in (secret, secret.parent)] == [0o600, 0o700]
    stored, key = run.path.read_bytes(), secret.read_bytes()
    assert key not in stored and key.hex().encode() not in stored


def test_a_seed_repeats_for_everyone(draw, tmp_path):
    first = draw("ann", "--seed", "7")
    assert draw("bob", "--seed", "7", "--net")[:2] == first[:2]
    assert not draw("ann", "--seed", "0")[1] & first[1]
    with (tmp_path / "out").open("w") as out:
        blockwatt.record([build(GUEST, "arm")], tmp_path / "api", seed=7, stdout=out).close()
    assert (tmp_path / "out").read_bytes() == first[2].stdout


def test_a_guest_on_the_network_gets_real_randomness(draw):
    one, other = (draw("ann", "--net")[2].stdout.split() for _ in range(2))
    assert not set(one) & set(other)


@pytest.mark.parametrize("fault", ["no folder", "readable", "empty"])
def test_without_a_sound_secret_keys_are_still_not_public(draw, tmp_path, fault):
    if fault == "no folder":
        (tmp_path / "ann").write_text("")
    else:
        (secret := tmp_path / "ann/blockwatt/secret").parent.mkdir(parents=True)
        secret.write_bytes(bytes(32 * (fault == "readable")))
        secret.chmod(0o644 if fault == "readable" else 0o600)
    (_, keys, run), (_, again, _) = draw("ann"), draw("ann")
    assert not keys & again
    assert b"may not repeat" in run.stderr


def test_in_an_android_tree_no_getrandom_is_public(draw, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "system").mkdir()
    (tmp_path / "system/build.prop").touch()
    one, other = (draw(user, "--sysroot", tmp_path / "system")[0] for user in ("ann", "bob"))
    assert [ours == theirs for ours, theirs in zip(one, other, strict=True)] == [True, False, False]
