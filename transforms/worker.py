"""What a job links with, and the one copy of it that each worker loads."""

import copy
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING, Any

import apache_beam as beam
from apache_beam.utils.shared import Shared

from ..kb_index.dictionary import Dictionary
from ..kb_index.errors import UserError
from ..kb_index.fetching import local_folder
from ..kb_index.locations import Location, is_remote
from ..kb_index.records import KBInfo
from ..kb_index.store import open_kb, open_store, portable_location
from ..model.annotations import checked_min_score
from ..model.config import DEFAULT_MODEL, model_for, model_id, shipped_models
from ..model.coref.requirements import check_ready
from ..model.effort import DEFAULT_EFFORT, effort_named
from .allocator import reuse_freed_memory
from .isolation import BlamedKB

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
        self.kb_info = open_store(kb).current()
        model = model_for(model, self.kb_info)
        self.model_id = model_id(local_folder(Location.of(model)) if is_remote(model) else model)
        # Workers have their own working folder, and their own copy of a shipped model.
        self.kb = portable_location(kb)
        self.model = str(model) if model in shipped_models() else Location.of(model)
        self.backbone = Location.of(backbone) if backbone else None
        self.coref_model = Location.of(coref_model) if coref_model else None
        self.text_column, self.device = text_column, device
        self.options: dict[str, Any] = {
            "effort": effort,
            "concepts": concepts,
            "min_score": checked_min_score(min_score),
            "coref": coref or bool(coref_model),
        }
        self.coref_id = self.installed_coref_id()
        self._shared = Shared()

    def installed_coref_id(self) -> str | None:
        if not self.options["coref"]:
            return None
        return check_ready(self.kb_info, self.coref_model and local_folder(self.coref_model))

    def at_revision(self, kb_info: KBInfo) -> "LinkSettings":
        other = copy.copy(self)
        other.kb_info, other._shared = kb_info, Shared()
        return other

    def worker(self) -> "Worker":
        # One handle for every step: Beam keeps only the latest shared object alive.
        return self._shared.acquire(lambda: Worker(self))


class Worker:
    def __init__(self, settings: LinkSettings) -> None:
        reuse_freed_memory()
        self._settings = settings
        self._dictionary: Dictionary | None = None
        self._linker: Linker | None = None
        self._lock = RLock()

    @property
    def dictionary(self) -> Dictionary:
        with self._lock:
            if self._dictionary is None:
                kb: Any = BlamedKB(open_kb(self._settings.kb, self._settings.kb_info))
                self._dictionary = Dictionary(kb)
            return self._dictionary

    def linker(self) -> "Linker":
        with self._lock:
            self._linker = self._linker or self._load()
            return self._linker

    def _load(self) -> "Linker":
        from ..model.linker import Linker

        settings = self._settings
        model = settings.model if isinstance(settings.model, str) else local_folder(settings.model)
        found = model_id(model), settings.installed_coref_id()
        if found != (settings.model_id, settings.coref_id):
            raise UserError(
                "a worker's model is not the one that the job began with; install the same m3link "
                "everywhere, and leave model folders alone while a job runs"
            )
        return Linker(
            self.dictionary,
            model,
            coref_model=settings.coref_model and local_folder(settings.coref_model),
            device=settings.device,
            backbone=settings.backbone and local_folder(settings.backbone),
            **settings.options,
        )


class WorkerFn(beam.DoFn):
    def __init__(self, settings: LinkSettings) -> None:
        self.settings = settings

    def setup(self) -> None:
        self.worker = self.settings.worker()
