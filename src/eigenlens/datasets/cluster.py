"""Connecting to a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager

from eigenlens.utils.errors import InputError, import_extra
from eigenlens.utils.messages import create_message

CONNECT_TIMEOUT_SECONDS = 10


@contextmanager
def connect_to_cluster(address: str | None) -> Iterator[None]:
    """Make the scheduler at `address` current. If `address` is None, use Dask's current scheduler."""
    if address is None:
        yield
        return
    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=CONNECT_TIMEOUT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            create_message(
                "Cannot connect to the Dask scheduler at {address}.",
                address=address,
                remedy=create_message("Set {@scheduler} to the address that the scheduler printed."),
            )
        ) from error
    with client:
        if not client.nthreads():  # the fit would block indefinitely
            raise InputError(
                create_message(
                    "The cluster has no workers.",
                    remedy=create_message("Start one with: dask worker {address}", address=address),
                )
            )
        try:
            yield
        except (distributed.KilledWorker, CancelledError) as error:
            raise InputError(
                create_message("The Dask cluster aborted the fit: {reason}", reason=str(error))
            ) from error
