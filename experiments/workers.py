"""Where batches run: threads and processes of this machine, or a Dask cluster."""

import concurrent.futures as futures
import logging
import os
import signal
import threading
import time
from typing import Any

import exploregym
from exploregym.errors import InputError
from exploregym.experiments.cells import Cell
from exploregym.experiments.records import Batch
from exploregym.experiments.running import Order, run_batch

# Python work spreads to processes, which are slow to start, once it has lasted this many seconds.
PATIENCE = 1.0


class WorkerLost(Exception):
    """The process that held a batch died."""


class Workers:
    """This machine. Fused runs release the GIL and use threads; Python runs need processes."""

    shares_disk = True

    def __init__(self, jobs: int) -> None:
        self.size = jobs
        self.halt = threading.Event()
        self.threads = futures.ThreadPoolExecutor(jobs, "exploregym")
        self.idle: list[Any] = []  # Pools of one process each, so that a crash hits one batch.
        self.busy: dict[Any, Any] = {}
        self.parcels: dict[int, bytes | None] = {}
        self.here: futures.Future[Batch] | None = None  # The Python batch in this process.
        self.python_seconds = 0.0
        self.python_since = 0.0

    def submit(self, cell: Cell, order: Order, backlog: float) -> Any:
        """A future for the batch, or None if it must wait. `backlog` is the seconds left to do."""
        if cell.path in ("sweep", "fused"):
            return self.threads.submit(run_batch, cell, order, self.halt)
        waited = self.python_seconds + (time.monotonic() - self.python_since if self.here else 0)
        repaid = self.here and waited >= PATIENCE and backlog >= 3 * PATIENCE
        if (self.idle or repaid) and (parcel := self.parcel(cell)):
            return self.send(parcel, order)
        if self.here is not None:
            return None
        self.here = self.threads.submit(run_batch, cell, order, self.halt)
        self.python_since = time.monotonic()
        return self.here

    def parcel(self, cell: Cell) -> bytes | None:
        from exploregym.experiments.shipping import Undeliverable, pack

        if id(cell) not in self.parcels:
            try:
                self.parcels[id(cell)] = pack(cell)
            except Undeliverable:
                self.parcels[id(cell)] = None
        return self.parcels[id(cell)]

    def send(self, parcel: bytes, order: Order) -> Any:
        import loky

        from exploregym.experiments.shipping import run_packed

        if self.idle:
            pool = self.idle.pop()
        else:
            one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
            pool = loky.ProcessPoolExecutor(
                1, initializer=_serve, initargs=(os.getpid(),), env=one_thread
            )
        future = pool.submit(run_packed, parcel, order)
        self.busy[future] = pool
        return future

    def wait(self, running: list[Any], seconds: float) -> list[Any]:
        return list(futures.wait(running, seconds, futures.FIRST_COMPLETED).done)

    def collect(self, future: Any, cell: Cell) -> Batch | None:
        """The finished batch, or None if it has to be submitted again."""
        if future is self.here:
            self.here = None
            self.python_seconds += time.monotonic() - self.python_since
        if future not in self.busy:
            return future.result()  # type: ignore[no-any-return]
        from exploregym.experiments.shipping import Undeliverable

        pool = self.busy.pop(future)
        if isinstance(future.exception(), futures.BrokenExecutor):
            pool.shutdown(wait=False)
            raise WorkerLost
        self.idle.append(pool)
        if isinstance(future.exception(), Undeliverable):
            self.parcels[id(cell)] = None
            return None
        return future.result()  # type: ignore[no-any-return]

    def close(self) -> None:
        self.halt.set()
        self.threads.shutdown(wait=False, cancel_futures=True)
        for pool in [*self.idle, *self.busy.values()]:
            pool.shutdown(kill_workers=True)


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it even if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.getppid() == parent:
        threading.Thread(target=watch, daemon=True).start()


class Cluster:
    """A Dask cluster. Batches come back through the client, so workers need no shared disk."""

    shares_disk = False

    def __init__(self, cluster: Any) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError(
                "A cluster needs Dask: install exploregym's extra `cluster`."
            ) from None
        self.dask = distributed
        self.owned = not isinstance(cluster, distributed.Client)
        try:
            self.client = (
                distributed.Client(cluster, set_as_default=False) if self.owned else cluster
            )
        except (OSError, ValueError, TypeError) as error:
            raise InputError(
                f"Cannot reach a Dask scheduler at {cluster}: {error}. Check the address, and that "
                "the scheduler is running."
            ) from None
        self.parcels: dict[int, bytes] = {}
        self.running: set[Any] = set()
        self.news = threading.Event()
        self.counted, self.threads = -1.0, 0

    @property
    def size(self) -> int:
        """Two batches for each thread, so that none waits for the client. Workers come and go."""
        if time.monotonic() - self.counted > 1:
            self.counted, self.threads = time.monotonic(), sum(self.client.nthreads().values())
        return 2 * max(self.threads, 1)

    def submit(self, cell: Cell, order: Order, backlog: float) -> Any:
        from exploregym.experiments.shipping import Undeliverable, pack

        if id(cell) not in self.parcels:
            try:
                self.parcels[id(cell)] = pack(cell)
            except Undeliverable as error:
                raise InputError(f"Cannot send {cell.label} to the cluster: {error}") from None
        job = exploregym.__version__, self.parcels[id(cell)], order
        future = self.client.submit(_run_remotely, _Sealed(job), pure=False)
        future.add_done_callback(lambda _: self.news.set())
        self.running.add(future)
        return future

    def wait(self, running: list[Any], seconds: float) -> list[Any]:
        """Dask's own `wait` goes through the default client, which need not be ours."""
        self.news.wait(seconds)
        self.news.clear()
        return [future for future in running if future.done()]

    def collect(self, future: Any, cell: Cell) -> Batch | None:
        from exploregym.experiments.shipping import Undeliverable

        self.running.discard(future)
        try:
            return future.result()  # type: ignore[no-any-return]
        except self.dask.KilledWorker:
            raise WorkerLost from None
        except (Undeliverable, ImportError) as error:
            raise InputError(
                f"The cluster cannot run {cell.label}: {error}. Give its workers the same "
                "packages as this machine."
            ) from None
        except futures.CancelledError:
            raise ConnectionError("The connection to the cluster was lost") from None

    def close(self) -> None:
        if not self.owned:
            self.client.cancel(list(self.running))
            return
        # A client that is trying to reconnect logs a traceback when it is closed.
        with self.dask.utils.silence_logging_cmgr(logging.CRITICAL):
            self.client.close()


class _Sealed:
    """Keeps Dask from searching the arguments for tasks of its own."""

    def __init__(self, contents: Any) -> None:
        self.contents = contents


def _run_remotely(job: _Sealed) -> Batch:
    from exploregym.experiments.shipping import Undeliverable, run_packed

    version, parcel, order = job.contents
    if version != exploregym.__version__:
        raise Undeliverable(f"a worker has exploregym {exploregym.__version__}, not {version}")
    return run_packed(parcel, order)
