"""Spread a cohort over the workers."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from distributed import Client, Future, KilledWorker, wait

from napari_lymphcad.cohort import slides as on_worker
from napari_lymphcad.cohort.order import Assignment, Order, assigned
from napari_lymphcad.cohort.overview import Overview
from napari_lymphcad.cohort.sharing import help_with
from napari_lymphcad.core.errors import LymphCADError
from napari_lymphcad.core.progress import Job, Progress
from napari_lymphcad.exchange.image_tables import Listed

_WORTH_HELPING_PX = 40e6


def run_batch(client: Client, slides: Sequence[Listed], order: Order, overview: Overview) -> Job:
    """Dask itself gives a dead worker's slide to another, where its analysis resumes."""
    sightings = client.map(on_worker.sight, [slide.path for slide in slides], folder=order.folder, pure=False)
    seen = []
    for done, (slide, future) in enumerate(zip(slides, sightings, strict=True), 1):
        if isinstance(sighting := _value(future), str):
            overview.fail(slide, sighting)
        else:
            seen.append((slide, sighting))
        yield Progress("Opening slides", done, len(slides))
    overview.expect(jobs := assigned(seen, order.folder))
    overview.write()
    try:
        for done, (job, outcome) in enumerate(_outcomes(client, jobs, order), 1):
            overview.fail(job.slide, outcome) if isinstance(outcome, str) else overview.add(job.slide, outcome)
            yield Progress("Analyzing slides", done, len(jobs))
    finally:
        overview.write()


def _outcomes(client: Client, jobs: Sequence[Assignment], order: Order) -> Iterator[tuple[Assignment, Any]]:
    """The largest slides start first. Once none is left to start, free workers help with those still running."""
    waiting = sorted(jobs, key=lambda job: job.pixels)
    running: dict[Future, Assignment] = {}
    helping: dict[Future, Assignment] = {}
    helped: set[str] = set()
    while waiting or running:
        for _ in range(max(sum(client.nthreads().values()), 1) - len(running) - len(helping)):
            needy = [job for job in running.values() if job.pixels > _WORTH_HELPING_PX and job.name not in helped]
            if waiting:
                job = waiting.pop()
                running[client.submit(on_worker.process, job, order, pure=False)] = job
            elif needy:
                helpers = Counter(job.name for job in helping.values())
                job = max(needy, key=lambda job: job.pixels / (1 + helpers[job.name]))
                folder = on_worker.help_folder(job, order)
                helping[client.submit(help_with, job.slide.path, job.case, folder, pure=False)] = job
        with client.as_current():
            ended = wait([*running, *helping], return_when="FIRST_COMPLETED").done
        for future in ended:
            if future in running:
                yield running.pop(future), _value(future)
            elif (name := helping.pop(future).name) and _value(future) is not None:
                helped.add(name)


def _value(future: Future) -> Any:
    """Or the reason why there is none, as text."""
    try:
        return future.result()
    except LymphCADError as error:
        return str(error)
    except KilledWorker:
        return "Every worker that tried this slide died. It may be damaged, or need more memory."
    except Exception as error:  # one slide must not end the others
        return f"This slide failed unexpectedly ({error!r})."
