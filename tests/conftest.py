import os
import signal

import pytest

pytest.register_assert_rewrite("support")


def pytest_configure():
    from support.compile import compile_package

    compile_package()
    # A background job or nohup ignores these, and would pass that on to the commands under test.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, signal.SIG_DFL)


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
