"""In CI a test that would skip fails, so that no check goes quiet for want of a tool or a model."""

import os
import signal

import pytest

# A shell starts a background job with Ctrl-C ignored, and many tests interrupt themselves.
signal.signal(signal.SIGINT, signal.default_int_handler)


def _unskipped(report):
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"CI does not skip. {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _unskipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _unskipped((yield))


@pytest.fixture(scope="session", autouse=True)
def own_compile_cache(tmp_path_factory):
    """So the compilers really run, and the user's cache is left alone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GPUEXP_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
