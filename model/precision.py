"""The device to run on, and int8 for the encoder on a CPU."""

import torch
from torch import Tensor, nn

from ..kb_index.errors import UserError
from .network import Network


def choose_device(name: str | None) -> torch.device:
    if name not in (None, "cpu", "cuda"):
        raise UserError(f"unknown device '{name}'; choose cpu or cuda")
    if name == "cuda" and not torch.cuda.is_available():
        raise UserError("no CUDA device is available")
    return torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))


def prepare_to_link(network: Network, device: torch.device, int8: bool | None = None) -> None:
    """On CUDA nothing more is needed: the encoder switches to half precision itself."""
    network.eval().to(device)
    if network.encoder.adapter:
        network.encoder.adapter.merge()
    if int8 is None:  # without AVX-512 VNNI, torch's int8 is a plain loop, far slower than fp32
        int8 = bool(torch.cpu.get_capabilities().get("avx512_vnni"))
    if int8 and device.type == "cpu":
        _use_int8(network.encoder.backbone)


def quantise_rows(rows: Tensor) -> tuple[Tensor, Tensor]:
    """int8 values, and for each row the scale that restores them."""
    scales = rows.abs().amax(1, keepdim=True).clamp_(min=1e-12).div_(127)
    return rows.div(scales).round_().to(torch.int8), scales


class Int8Linear(nn.Module):
    """Each token has its own scale: one taken over the batch would tie a text to its neighbours."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weights, scales = quantise_rows(linear.weight.detach())
        self.weights, self.scales = weights.T, scales.T
        self.bias = torch.zeros(len(weights)) if linear.bias is None else linear.bias.detach()

    def forward(self, inputs: Tensor) -> Tensor:
        values, scales = quantise_rows(inputs.flatten(0, -2))
        products = torch.ops.aten._int_mm(values, self.weights).float().mul_(scales)
        torch.addcmul(self.bias, products, self.scales, out=products)
        return products.unflatten(0, inputs.shape[:-1])


def _use_int8(module: nn.Module) -> None:
    for name, child in module.named_children():
        if isinstance(child, nn.Linear):
            setattr(module, name, Int8Linear(child))
        else:
            _use_int8(child)
