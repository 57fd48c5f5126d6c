"""The device to run on, and the precision."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from ..kb_index.errors import UserError
from .network import Network

LARGE_MATRIX = 100_000  # a head's weights, from which int8 pays


def choose_device(name: str | None) -> torch.device:
    if name not in (None, "cpu", "cuda"):
        raise UserError(f"unknown device '{name}'; choose cpu or cuda")
    if name == "cuda" and not torch.cuda.is_available():
        raise UserError("no CUDA device is available")
    return torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))


def prepare_to_link(network: Network, device: torch.device, int8: bool = True) -> None:
    """On CUDA the encoder switches to half precision itself. An untrained model has no int8."""
    network.eval().to(device)
    if network.encoder.adapter:
        network.encoder.adapter.merge()
    if int8 and device.type == "cpu" and network.peaks:
        _use_int8(network)


def quantise_rows(rows: Tensor) -> tuple[Tensor, Tensor]:
    """int8 values, and for each row the scale that restores them."""
    scales = rows.abs().amax(1, keepdim=True).clamp_(min=1e-12).div_(127)
    return rows.div(scales).round_().to(torch.int8), scales


@contextmanager
def noting_peaks(network: Network) -> Iterator[None]:
    """Raises `network.peaks` to what it reads meanwhile."""
    peaks = network.peaks

    def note(name: str, _: nn.Module, inputs: tuple[Tensor]) -> None:
        if len(rows := inputs[0].flatten(0, -2)):
            seen = rows.abs().amax(0).float().cpu()
            peaks[name] = torch.maximum(seen, peaks.get(name, seen))

    with ExitStack() as hooks:
        for name, module in network.named_modules():
            if isinstance(module, nn.Linear) and _runs_in_int8(name, module):
                hooks.enter_context(module.register_forward_pre_hook(partial(note, name)))
        yield


def _runs_in_int8(name: str, linear: nn.Linear) -> bool:
    busy_head = name.startswith(("tagger.", "entity_encoder.", "shortlist."))
    return ".transformer." in name or (busy_head and linear.weight.numel() > LARGE_MATRIX)


def _use_int8(network: Network) -> None:
    from .int8 import Int8Linear, Int8Transformer

    names, network.peaks = network.peaks, {}
    linears: dict[str, Any] = dict(network.named_modules())
    peaks = {linears[name]: each for name, each in names.items()}
    for encoder in filter(None, (network.encoder, network.skimmer)):
        encoder.run = Int8Transformer(encoder.transformer, peaks, torch.get_num_threads())
        del encoder.transformer.layers
    for name in names:
        if ".transformer." not in name:
            network.set_submodule(name, Int8Linear(linears[name], peaks))
