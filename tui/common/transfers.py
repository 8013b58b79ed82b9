"""Edits and file writes that start with a question, and return to it if the answer is refused."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from blockwatt.base.errors import BlockwattError, FileInTheWay
from blockwatt.tui.common.host import Host, Job
from blockwatt.tui.widgets.dialogs import Choice, Question

if TYPE_CHECKING:
    from blockwatt.analysis.session.session import Session


def edit(host: Host, work: Callable[["Session"], str]) -> None:
    host.submit(Job(work, host.say))


def ask_and_edit(
    host: Host,
    title: str,
    hint: str,
    work: Callable[["Session", str], str],
    text: str = "",
    then: Callable[[str], object] | None = None,
    *,
    files: bool = False,
) -> None:
    def answer(typed: str) -> None:
        def done(message: str) -> None:
            host.say(message)
            if then:
                then(typed)

        def failed(error: BlockwattError) -> None:
            host.ask(question.refused(typed, str(error)))

        if typed:
            host.submit(Job(lambda session: work(session, typed), done, failed))

    question = Question(title, hint, answer, text, files=files)
    host.ask(question)


def load(host: Host, title: str, read: Callable[["Session", str], str]) -> None:
    def work(session: "Session", path: str) -> str:
        return read(session, os.path.expanduser(path))

    ask_and_edit(host, title, "file name", work, files=True)


def save_device(host: Host) -> None:
    def write(session: "Session", path: str, replace: bool) -> str:
        return session.save_device(path, replace=replace)

    save(host, "Save as a device file", "-device.toml", write)


def save(host: Host, title: str, suffix: str, write: Callable[["Session", str, bool], str]) -> None:
    """Asks for a file name, offering the run's name with `suffix`; asks again before replacing."""

    def answer(typed: str, replace: bool = False) -> None:
        def failed(error: BlockwattError) -> None:
            if not isinstance(error, FileInTheWay) or replace:
                host.ask(question.refused(typed, str(error)))
                return
            choices = [
                Choice(
                    "No, pick another name", lambda: host.ask(question.refused(typed, "")), key="n"
                ),
                Choice("Yes, replace it", lambda: answer(typed, replace=True), key="y"),
            ]
            host.choose(f"{typed} exists. Replace it?", choices)

        if typed:
            path = os.path.expanduser(typed)
            host.submit(Job(lambda session: write(session, path, replace), host.say, failed))

    stem = Path(host.overview.status.path).stem if host.overview else "run"
    question = Question(title, "file name", answer, stem + suffix, files=True)
    host.ask(question)
