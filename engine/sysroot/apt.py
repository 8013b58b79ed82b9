"""apt resolves and downloads with private state: nothing is installed and no rights are needed."""

import contextlib
import fcntl
import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

from blockwatt.base.errors import BlockwattError
from blockwatt.base.isas import ISAS, Isa

#: Of the machine's settings, those that say how to reach a mirror and whose keys to trust.
_TRANSPORT = (
    r"Acquire::(?!IndexTargets|Languages|Allow\w+Repositories)\S+"
    r"|Dir|Dir::Bin::methods\S*|Dir::Etc(::(netrc|trusted)(parts)?)?"
)
#: Those that belong to the machine's own sources.
_OWN_SOURCES = (
    r"APT::Default-Release|Acquire::Allow\w+Repositories"
    r"|Dir::Etc::(sourcelist|sourceparts|preferences|preferencesparts)"
)

# apt reads the file that APT_CONFIG names first, and there learns to read no other.
_CONFIG = """\
Dir::Etc::main "/dev/null";
Dir::Etc::parts "/dev/null";
APT::Architecture "{architecture}";
APT::Architectures {{ "{architecture}"; }};
APT::Install-Recommends "false";
APT::Cmd::Pattern-Only "true";
APT::Sandbox::User "";
Acquire::Languages "none";
"""

_Result = subprocess.CompletedProcess[str]


class Apt:
    def __init__(self, architecture: str, state: Path, work: Path, sources: Sequence[str]) -> None:
        self.architecture, self._work, self._archives = architecture, work, state / "archives"
        settings = _machine_settings(_TRANSPORT if sources else f"{_TRANSPORT}|{_OWN_SOURCES}")
        (work / "apt.conf").write_text(settings + _CONFIG.format(architecture=architecture))
        (work / "status").touch()
        places: dict[str, object] = {"Log": work, "State": state, "Cache": state}
        places["State::status"] = work / "status"
        if sources:
            (work / "sources").write_text("\n".join(sources) + "\n")
            places["Etc::sourcelist"] = work / "sources"
            unread = ("Etc::sourceparts", "Etc::preferences", "Etc::preferencesparts")
            places |= dict.fromkeys(unread, os.devnull)
        self._options = [f"-oDir::{name}={place}" for name, place in places.items()]
        # A failed update is no failure yet: other sources, or the cache, may have the packages.
        self._update = self._get("update")
        self._install: list[str] = []

    def resolve(
        self, held: Iterable[str], wanted: Mapping[str, str], chosen: Mapping[str, str]
    ) -> list[str]:
        """Plans for a root whose packages have the control files `held`; gives those it removes.

        `wanted` and `chosen` have versions by name, or "" for any.
        """
        stanzas = (f"{control.strip()}\nStatus: install ok installed\n\n" for control in held)
        (self._work / "status").write_text("".join(stanzas))
        packages = [f"{n}={v}" if v else n for n, v in {**wanted, **chosen}.items()]
        self._install = ["--allow-downgrades", "--fix-broken", "install", *packages]
        plan = self._get("--simulate", *self._install)
        if not plan.returncode:
            return re.findall(r"(?m)^Remv ([^\s:]+)", plan.stdout)
        cause = _complaint(plan)
        if in_the_way := [name for name in chosen if name in cause.split()]:
            name = in_the_way[-1]
            raise BlockwattError(
                f"{name}={chosen[name]} was chosen for this root, and {cause}; "
                f"name another version with {name}=VERSION, or another folder"
            )
        if self._update.returncode or "Failed to fetch" in self._update.stderr:
            cause += f" ({_complaint(self._update)})"
        raise BlockwattError(
            f"apt has no such packages for {self.architecture}: {cause}; check the names, "
            "or name a Debian mirror with --source"
        )

    def download(self) -> list[Path]:
        """The packages that `resolve` planned to add."""
        # apt lists only what it has yet to download, so ask with an empty download folder.
        plan = self._get(f"-oDir::Cache::archives={self._work}", "--print-uris", *self._install)
        for result in (plan, self._get("--download-only", *self._install)):
            if result.returncode:
                raise BlockwattError(f"the download failed: {_complaint(result)}; try again")
        # apt leaves the packages of a local mirror where they are.
        return [
            Path(unquote(urlsplit(uri).path)) if uri.startswith("file:") else self._archives / name
            for uri, name in re.findall(r"(?m)^'(\S+)' (\S+)", plan.stdout)
        ]

    def find(self, name: str, version: str) -> Path | None:
        """That package, from the cache or else the mirror. `version` may hold a `*`."""
        pattern = f"{name}_{version.replace(':', '%3a')}_*.deb"
        if not any(self._archives.glob(pattern)):
            self._get("download", f"{name}={version}", cwd=self._archives)
        return next(self._archives.glob(pattern), None)

    def _get(self, *arguments: str, cwd: Path | None = None) -> _Result:
        command = ["apt-get", "-q", "-y", *self._options, *arguments]
        return _run(command, cwd, APT_CONFIG=str(self._work / "apt.conf"))


@contextlib.contextmanager
def opened(isa: Isa, cache: Path, sources: Sequence[str]) -> Iterator[Apt]:
    """With fresh indexes, and the cache to itself."""
    state = cache / ISAS[isa].debian
    for folder in ("lists", "archives"):
        (state / folder / "partial").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work, open(state / "turn", "w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        yield Apt(ISAS[isa].debian, state, Path(work), sources)


def _machine_settings(names: str) -> str:
    dump = _run(["apt-config", "dump", "--no-empty"])
    if dump.returncode:
        raise BlockwattError(f"apt cannot read this machine's settings: {_complaint(dump)}")
    lines = re.finditer(rf'(?mi)^(?:Binary::apt-get::)?((?:{names}) ".*";\n)', dump.stdout)
    return "".join(line[1] for line in lines)


def _run(command: list[str], cwd: Path | None = None, **variables: str) -> _Result:
    return subprocess.run(
        command,
        cwd=cwd,
        env={**os.environ, "LC_ALL": "C", **variables},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )


def _complaint(result: _Result) -> str:
    """The most telling line of apt's output."""
    text = result.stderr + result.stdout
    found = re.search(r"\S+ : ((Pre)?Depends|Breaks|Conflicts): .*|Failed to fetch .*", text)
    found = found or re.search(r"(?m)(?<=^E: ).*", text)
    return " ".join(found[0].split()) if found else f"status {result.returncode}"
