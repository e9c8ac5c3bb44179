"""Sending Monte Carlo runs, repeats, local forests and raster windows to a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib.metadata import PackageNotFoundError, version

from joblib import parallel_config

from geoxai_app.errors import GeoXAIError

TIMEOUT_SECONDS = 10


@contextmanager
def cluster(address: str) -> Iterator[None]:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise GeoXAIError("--scheduler needs Dask. Install GeoXAI with its extra: pip install '.[dask]'") from error
    try:
        client = Client(address, timeout=TIMEOUT_SECONDS)
    except (OSError, ValueError) as error:
        raise GeoXAIError(f"No Dask scheduler answers at {address}. Write it like tcp://host:8786.") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=TIMEOUT_SECONDS)
            theirs = set(client.run(version, "geoxai").values())
        except TimeoutError as error:
            raise GeoXAIError(f"The scheduler at {address} has no workers.") from error
        except PackageNotFoundError:
            theirs = set()
        if theirs != {version("geoxai")}:
            raise GeoXAIError(f"Every worker needs GeoXAI {version('geoxai')} installed.")
        try:
            with parallel_config("dask", wait_for_workers_timeout=120):
                yield
        except (KilledWorker, TimeoutError, CancelledError) as error:
            raise GeoXAIError("The cluster lost its workers. Finished runs are kept: run this again.") from error
