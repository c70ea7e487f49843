"""`--scheduler`: the same work on a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor
from contextlib import contextmanager
from typing import Annotated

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
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'consensus-abm[dask]'") from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        cure = "give the address that `dask scheduler` printed, as in tcp://HOST:8786"
        raise InputError(f"--scheduler {address}: cannot connect ({error}); {cure}") from None
    with client:
        if not client.nthreads():
            tell(f"Waiting for the cluster at {address} to get workers.")
        try:
            # Dask would otherwise hash each job, to share results that never repeat.
            yield client.get_executor(pure=False)
        except KilledWorker as error:
            raise BrokenExecutor from error
        except CancelledError:
            raise ConnectionError(f"lost the scheduler at {address}; run again") from None
