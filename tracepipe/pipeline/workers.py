"""Where the work runs: in this process, in a pool of processes, or on a Dask cluster."""

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, wait
from contextlib import AbstractContextManager, contextmanager
from typing import Any, ParamSpec, TypeVar

from tracepipe.errors import TracepipeError

_P = ParamSpec("_P")
_T = TypeVar("_T")

Progress = Callable[[int, int], None]
"""A function that is called with the amount of work done so far and the total amount."""

_WORKER_DIED = "a worker process was killed, likely for lack of memory; try fewer --jobs"


class Workers:
    """Runs each task in this process, when its result is asked for."""

    count = 1
    is_local_pool = False

    def submit(self, task: Callable[_P, _T], *args: _P.args, **kwargs: _P.kwargs) -> Callable[[], _T]:
        """Returns a function that waits for the result."""
        return lambda: task(*args, **kwargs)


class _Pool(Workers):
    def __init__(self, executor: Executor, count: int, has_died: Callable[[], bool], is_local: bool) -> None:
        self._executor = executor
        self._has_died = has_died
        self.count = count
        self.is_local_pool = is_local

    def submit(self, task: Callable[_P, _T], *args: _P.args, **kwargs: _P.kwargs) -> Callable[[], _T]:
        future = self._executor.submit(task, *args, **kwargs)
        return lambda: self._result(future)

    def _result(self, future: Future[_T]) -> _T:
        # An executor never notices a worker that is killed while it sends a result.
        while not wait([future], timeout=0.5).done:
            if self._has_died():
                raise BrokenExecutor
        return future.result()


def workers_for(worthwhile: int, jobs: int | None) -> AbstractContextManager[Workers]:
    """Starts up to `worthwhile` local processes, but no more than `jobs`, which defaults to the usable CPUs."""
    if jobs is not None and jobs < 1:
        raise TracepipeError("--jobs must be at least 1")
    return local_workers(min(worthwhile, jobs or usable_cpus()) if worthwhile > 1 else 1)


def usable_cpus() -> int:
    """Returns the number of CPUs, taking the process's affinity and a container's quota into account."""
    from loky import cpu_count

    return int(cpu_count())


@contextmanager
def local_workers(count: int) -> Iterator[Workers]:
    if count < 2 or not _may_have_children():
        yield Workers()
        return
    executor = _process_pool(count)
    processes, results = executor._processes, executor._result_queue
    try:
        executor.submit(int)  # starts the processes now, while this one reads the logs
        yield _Pool(
            executor, count, lambda: not all(each.is_alive() for each in list(processes.values())), is_local=True
        )
    except BaseException as error:
        for process in list(processes.values()):
            process.terminate()
        results._writer.close()  # ends the executor's wait for the rest of a result
        if isinstance(error, BrokenExecutor):
            raise TracepipeError(_WORKER_DIED) from None
        raise
    finally:
        executor.shutdown(wait=True)


@contextmanager
def cluster_workers(address: str) -> Iterator[Workers]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise TracepipeError('--scheduler needs Dask: in the checkout, run pip install ".[cluster]"') from None
    try:
        client: Any = Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
        client.wait_for_workers(1, timeout=30)
    except (OSError, ValueError) as error:
        raise TracepipeError(f"no Dask scheduler with a worker answers at {address} ({type(error).__name__})") from None
    with client:
        try:
            threads = sum(client.nthreads().values())
            yield _Pool(client.get_executor(pure=False), threads, _has_no_workers(client), is_local=False)
        except (BrokenExecutor, KilledWorker, CancelledError, OSError):
            raise TracepipeError(f"the cluster at {address} lost its scheduler or its workers") from None


def _has_no_workers(client: Any, patience: float = 30) -> Callable[[], bool]:
    """Returns a function that says whether the cluster has had no worker for `patience` seconds.

    A short absence does not count, because a worker may come back and Dask then gives it the tasks.
    """
    last_seen = time.monotonic()

    def has_none() -> bool:
        nonlocal last_seen
        if client.nthreads():
            last_seen = time.monotonic()
        return time.monotonic() - last_seen > patience

    return has_none


def _may_have_children() -> bool:
    from multiprocessing import current_process

    return not current_process().daemon


def _process_pool(count: int) -> Any:
    """Returns a pool of forked processes if that is safe, or else a pool from loky.

    Forking is fastest, but it is safe only while this process has one thread. loky starts new interpreters and, unlike
    multiprocessing's spawn, needs no `__main__` guard in the user's script.
    """
    if sys.platform == "linux" and len(os.listdir("/proc/self/task")) == 1:
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import get_context

        return ProcessPoolExecutor(count, get_context("fork"), _start_worker, (os.getpid(),))
    import loky

    return loky.ProcessPoolExecutor(
        count, initializer=_start_worker, initargs=(os.getpid(),), env={"OPENBLAS_NUM_THREADS": "1"}
    )


def _start_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C, and stops its workers
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    gc.disable()  # nothing here makes cycles
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    """Ends this worker once its parent process has died."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)
