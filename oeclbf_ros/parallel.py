"""Running independent jobs on this computer's cores, or on a Dask cluster, with equal results."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from oeclbf_ros.errors import InputError, needs_extra
from oeclbf_ros.resources import source_digest

Result = TypeVar("Result")
CONNECTING = 10.0  # s


class Workers(NamedTuple):
    jobs: int | None = None  # local processes; by default, one a core
    cluster: str | None = None  # a Dask scheduler's address

    def check(self) -> None:
        """Raises InputError if the cluster cannot be used."""
        if self.cluster:
            self._client().close()

    def map(
        self, function: Callable[..., Result], calls: Sequence[tuple[Any, ...]]
    ) -> Iterator[Result]:
        """Each call's result, as soon as it is done."""
        if self.cluster:
            with self._client() as client:
                import distributed

                # No list of the futures is kept, so that the cluster can free each result.
                submitted = (client.submit(function, *call, pure=False) for call in calls)
                done = distributed.as_completed(list(submitted), client.loop, with_results=True)
                for _, result in done:
                    yield result
        elif calls:
            import joblib

            # joblib replaces a worker that a large flight has grown, and nothing is lost by it.
            warnings.filterwarnings("ignore", "A worker stopped while")
            jobs = min(self.jobs or joblib.cpu_count(), len(calls))
            pool = joblib.Parallel(jobs, return_as="generator_unordered", batch_size=1)
            yield from pool(joblib.delayed(function)(*call) for call in calls)

    def _client(self) -> Any:
        with needs_extra("cluster", "--cluster"):
            import distributed
        where = f"--cluster {self.cluster}"
        if self.jobs:
            raise InputError(f"{where}: its workers decide how many jobs run; remove --jobs")
        try:
            client = distributed.Client(self.cluster, timeout=CONNECTING, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"{where}: {error}; give a running scheduler's address") from None
        try:
            client.wait_for_workers(1, CONNECTING)
            others = [
                w for w, digest in client.run(source_digest).items() if digest != source_digest()
            ]
            problem = f"{', '.join(others)} has another oeclbf_ros" if others else ""
        except (TimeoutError, ImportError) as error:
            problem = str(error)
        if problem:
            client.close()
            raise InputError(f"{where}: {problem}; start workers with this version installed")
        return client
