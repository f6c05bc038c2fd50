import socket
import subprocess
import time

import pytest
from builders import write_rounds


def pytest_addoption(parser):
    parser.addoption("--no-skips-in", action="append", default=[], metavar="FILE", help="A skip in this file fails.")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.skipped and report.nodeid.partition("::")[0] in item.config.getoption("--no-skips-in"):
        report.outcome = "failed"
        report.longrepr = f"This test must run here. {report.longrepr[-1]}"


@pytest.fixture(scope="session")
def many(tmp_path_factory):
    """Enough small benchmarks to be worth several workers, some of them faulty, under one log."""
    folder = tmp_path_factory.mktemp("many")
    for number in range(400):
        write_rounds(folder / f"test_{number}", *[f"a:{number + 1} b"] * 4, "a ?b" if number % 7 == 0 else "a b")
    lines = "launching kernels, a\nlaunching kernels, b\n" * 5
    (folder / "pytest.log").write_text("".join(f"t.py::test_{number} {lines}" for number in range(400)))
    return folder


@pytest.fixture
def start():
    """Starts a process that ends with the test. With a port, waits until it listens there on loopback."""
    processes = []

    def start_process(*command, port=None, **options):
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options
        processes.append(process := subprocess.Popen(list(map(str, command)), **options))
        while port:
            assert process.poll() is None
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.05)
        return process

    yield start_process
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture
def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
