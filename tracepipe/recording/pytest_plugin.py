"""`pytest --tracepipe=DIR`. Every pytest run loads this file, so without the flag it only declares the options."""

from __future__ import annotations  # older versions of pytest lack the names in the annotations

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("tracepipe")
    group.addoption("--tracepipe", metavar="DIR", help="Record a trace of each pytest-benchmark round into DIR.")
    group.addoption(
        "--tracepipe-rounds",
        type=int,
        metavar="N",
        help="Record at most N rounds of a test. Default: all rounds of benchmark.pedantic, and otherwise 20.",
    )
    group.addoption(
        "--tracepipe-timeout",
        type=float,
        metavar="SECONDS",
        help="End pytest, and save its stacks, when one phase of a round takes this long.",
    )
    group.addoption(
        "--tracepipe-lead-in",
        type=int,
        metavar="N",
        help="Launch N tiny kernels before each profiler session, for the profiler to lose in place of yours. "
        "0 turns this off. Default: 64 more than it is measured to lose.",
    )
    group.addoption("--tracepipe-flush-l2", action="store_true", help="Empty the L2 cache before each recorded round.")


def pytest_configure(config: pytest.Config) -> None:
    if config.option.tracepipe is not None:
        from tracepipe.recording.plugin.run import RecordedRun

        config.pluginmanager.register(RecordedRun(config), "tracepipe-run")
