"""`--scheduler`: the same work on a Dask cluster."""

import logging
import pickle
import pkgutil
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from contextlib import contextmanager, suppress
from functools import partial
from typing import Annotated, Any

from typer import Option

from abm.cli.options import tell
from abm.config.errors import InputError

Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Work on the Dask cluster with this scheduler.")
]


@contextmanager
def executor_for(address: str | None) -> Iterator[Executor | None]:
    """An executor on the cluster at this address, or None for the local cores."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client, KilledWorker
        from distributed.comm import CommClosedError
    except ImportError:
        raise InputError(
            '--scheduler needs Dask; run pip install ".[dask]" in the project\'s folder'
        ) from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        cure = "give the address that `dask scheduler` printed, as in tcp://HOST:8786"
        raise InputError(f"--scheduler {address}: cannot connect ({error}); {cure}") from None
    # These log tracebacks for a lost scheduler, which we report ourselves.
    for name in ("distributed", "distributed.client", "tornado.application"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    with client, _Cluster(client, address) as cluster:
        try:
            _check_workers(client)
            yield cluster
        except KilledWorker as error:
            raise BrokenExecutor from error
        except ModuleNotFoundError as error:
            raise InputError(f"{error}; install it here and on every worker") from None
        except (CancelledError, CommClosedError):
            raise ConnectionError(f"lost the scheduler at {address}; run again") from None


def _check_workers(client: Any) -> None:
    """Refuse a cluster with a worker that lacks our release. Each job checks later ones."""
    from abm.engine.parallel import RELEASE, UnfitWorker, check_release

    found = client.run(pkgutil.resolve_name, "abm.engine.parallel:RELEASE", on_error="return")
    for worker, answer in found.items():
        if isinstance(answer, str):
            check_release(f"the worker at {worker}", answer, RELEASE)
        elif isinstance(answer, ImportError | AttributeError):  # any other has just gone away
            raise UnfitWorker(
                f"the worker at {worker} cannot load consensus-abm {RELEASE} ({answer}); "
                "install it there, and restart the worker"
            )


class _Cluster(Executor):
    """Dask's executor, but it never waits in silence."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        # Dask would otherwise hash each job, to share results that never repeat.
        self._executor = client.get_executor(pure=False)
        self._pending: set[Future[Any]] = set()
        self._finished = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **named: Any) -> Future[Any]:
        import cloudpickle

        # A worker dies if it cannot import what a task names. A local function travels whole, so
        # a missing package is then an ordinary error of the job.
        def job(pickled: bytes) -> Any:
            return pickle.loads(pickled)()

        if self._client.status != "running":
            raise CancelledError  # as for the jobs that were under way when the scheduler went
        pickled = cloudpickle.dumps(partial(function, *arguments, **named))
        future = self._executor.submit(job, pickled)
        self._pending.add(future)
        future.add_done_callback(self._pending.discard)
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._finished.set()

    def _watch(self) -> None:
        had_workers = True
        while not self._finished.wait(1):
            if self._client.status != "running":
                # Dask never ends a job whose result it was fetching when the scheduler went.
                for future in self._pending.copy():
                    future.cancel()
                continue
            with suppress(Exception):  # a lost scheduler shows in the status next time
                has_workers = bool(self._client.nthreads())
                if had_workers and not has_workers:
                    tell(f"Waiting for the cluster at {self._address} to get workers.")
                had_workers = has_workers
