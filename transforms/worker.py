"""What a job links with, and the one copy of it that each worker loads."""

from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

import apache_beam as beam
from apache_beam.utils.shared import Shared

from ..kb_index.dictionary import Dictionary
from ..kb_index.server.address import is_url
from ..kb_index.store import open_kb, without_credentials
from ..model.annotations import checked_min_score
from ..model.config import DEFAULT_MODEL, model_for, model_id, shipped_models
from ..model.effort import DEFAULT_EFFORT, effort_named

if TYPE_CHECKING:
    from ..model.linker import Linker


class LinkSettings:
    """Checked at launch, where the KB's revision is fixed for the whole job."""

    def __init__(
        self,
        kb: str | Path,
        model: str | Path = DEFAULT_MODEL,
        *,
        text_column: str = "text",
        effort: str = DEFAULT_EFFORT,
        concepts: bool = False,
        min_score: float = 0.0,
        coref: bool = False,
        coref_model: str | Path | None = None,
        device: str | None = None,
        backbone: str | Path | None = None,
    ) -> None:
        effort_named(effort)
        self.kb_info = open_kb(kb).info
        model = model_for(model, self.kb_info)
        self.model_id, self.min_score = model_id(model), checked_min_score(min_score)
        self.coref, self.coref_model = coref, coref_model and Path(coref_model).resolve()
        # Workers have their own working folder, and their own copy of a shipped model.
        self.kb = without_credentials(kb) if is_url(kb) else Path(kb).resolve()
        self.model = model if model in shipped_models() else Path(model).resolve()
        self.text_column, self.effort, self.concepts = text_column, effort, concepts
        self.device, self.backbone = device, backbone and Path(backbone).resolve()
        self._shared = Shared()

    def worker(self) -> "Worker":
        # One handle for every step: Beam keeps only the latest shared object alive.
        return self._shared.acquire(lambda: Worker(self))


class Worker:
    def __init__(self, settings: LinkSettings) -> None:
        self._settings = settings
        self.dictionary = Dictionary(open_kb(settings.kb, settings.kb_info))
        self._linker: Linker | None = None
        self._lock = Lock()

    def linker(self) -> "Linker":
        from ..model.linker import Linker

        with self._lock:
            settings = self._settings
            self._linker = self._linker or Linker(
                self.dictionary,
                settings.model,
                effort=settings.effort,
                concepts=settings.concepts,
                min_score=settings.min_score,
                coref=settings.coref,
                coref_model=settings.coref_model,
                device=settings.device,
                backbone=settings.backbone,
            )
            return self._linker


class WorkerFn(beam.DoFn):
    def __init__(self, settings: LinkSettings) -> None:
        self.settings = settings

    def setup(self) -> None:
        self.worker = self.settings.worker()
