"""The workers: processes on this machine, or the user's own Dask cluster."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import dask
from distributed import Client, LocalCluster

from napari_lymphcad.core.errors import InputError

_LOOPBACK = "127.0.0.1"
_ONE_CORE = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
_WAIT_S = 15


@contextmanager
def connected(scheduler: str | None, workers: int) -> Iterator[Client]:
    with ExitStack() as stack:
        address = scheduler or stack.enter_context(_local(workers))
        try:
            client = stack.enter_context(Client(address, timeout=_WAIT_S, set_as_default=False))
            client.wait_for_workers(1, 4 * _WAIT_S)
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(
                f"No Dask scheduler with a worker answers at {scheduler or _LOOPBACK} ({error}). Check the "
                "address, and "
                "start `dask worker`."
            ) from None
        yield client


@contextmanager
def _local(workers: int) -> Iterator[LocalCluster]:
    """It serves no pages. Its one-time certificate keeps other users of this machine from sending it code."""
    settings = {
        "distributed.scheduler.http.routes": [],
        "distributed.worker.http.routes": [],
        "distributed.worker.profile.enabled": False,
        "distributed.scheduler.worker-ttl": None,
        # Dask would also have memory handed back at every step, which makes the analysis much slower.
        "distributed.nanny.pre-spawn-environ": {**dict.fromkeys(_ONE_CORE, 1), "MALLOC_TRIM_THRESHOLD_": None},
    }
    before = dict(os.environ)
    try:
        with (
            dask.config.set(settings),
            LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                processes=True,
                host=_LOOPBACK,
                security=True,
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"},
                memory_limit=0,
                silence_logs=logging.CRITICAL,
            ) as cluster,
        ):
            yield cluster
    finally:  # Dask sets its workers' variables in this process too
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)
