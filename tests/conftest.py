import os
import signal

import pytest

pytest.register_assert_rewrite("support")


def pytest_configure():
    from support.compile import compile_package
    from support.needs import CACHE

    compile_package()
    # The secret behind guests' random bytes, apart from the user's own.
    os.environ["XDG_STATE_HOME"] = str(CACHE / "state")
    # No test may ask the user's servers for symbols, or find some in the user's cache.
    for name in [name for name in os.environ if name.startswith("DEBUGINFOD_")]:
        del os.environ[name]
    os.environ["DEBUGINFOD_CACHE_PATH"] = os.devnull
    # Tables give way to it. Readline sets it where os.environ does not see it, but children do.
    os.environ.pop("COLUMNS", None)
    os.unsetenv("COLUMNS")
    # A background job or nohup ignores these, and would pass that on to the commands under test.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, signal.SIG_DFL)


def pytest_unconfigure(config):
    """Pytest has printed its own last line by now."""
    from support.needs import remedy

    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter and not hasattr(config, "workerinput") and reporter.stats.get("skipped"):
        command = remedy()
        reporter.write_line(
            f"To run the skipped tests too: {command}"
            if command
            else "No tool is missing. To see why tests were skipped: make test PYTEST_FLAGS=-rs"
        )


def _refuse_skip(report):
    """With BLOCKWATT_NO_SKIPS set, a missing tool cannot pass for a green run."""
    if report.skipped and os.environ.get("BLOCKWATT_NO_SKIPS"):
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longrepr
        report.outcome = "failed"
        report.longrepr = f"BLOCKWATT_NO_SKIPS is set. {reason}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _refuse_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _refuse_skip((yield))
