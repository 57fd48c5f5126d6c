"""Writes a small ONNX graph, and opens it in ONNX Runtime."""

from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from torch import Tensor

RUNTIME_OPS = "com.microsoft"


def _onnx_messages() -> Any:
    """Only the format's protobuf classes: the whole `onnx` package takes 0.6 s to import."""
    package: Any = find_spec("onnx")
    spec: Any = spec_from_file_location("_onnx", Path(package.origin).with_name("onnx_ml_pb2.py"))
    spec.loader.exec_module(messages := module_from_spec(spec))
    return messages


_ONNX = _onnx_messages()
_TYPES = {"float32": "FLOAT", "int8": "INT8", "uint8": "UINT8"}


class Graph:
    """Values are known by name. Its inputs and its one output are float32."""

    def __init__(self, *inputs: str) -> None:
        self._model = _ONNX.ModelProto(ir_version=10)
        self._model.opset_import.add(version=21)
        self._model.opset_import.add(domain=RUNTIME_OPS, version=1)
        self._graph = self._model.graph
        for name in inputs:
            self._graph.input.add(name=name).type.tensor_type.elem_type = _ONNX.TensorProto.FLOAT

    def __call__(self, op: str, *inputs: Any, domain: str = "", **attributes: float) -> str:
        """Adds a node. An input is a name, "" where it is left out, or a constant array."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"value{len(self._graph.node)}"
        node = self._graph.node.add(op_type=op, domain=domain, input=names, output=[output])
        for name, value in attributes.items():
            if isinstance(value, int):
                node.attribute.add(name=name, type="INT", i=value)
            else:
                node.attribute.add(name=name, type="FLOAT", f=value)
        return output

    def session(self, output: str) -> onnxruntime.InferenceSession:
        """It has no threads of its own, and any number of threads may run it."""
        self._graph.output.add(name=output).type.tensor_type.elem_type = _ONNX.TensorProto.FLOAT
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # it would keep a plan for every shape
        # Its fused residual and normalisation is several times slower than the two apart.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        return onnxruntime.InferenceSession(
            self._model.SerializeToString(), options, ["CPUExecutionProvider"]
        )

    def _constant(self, values: Any) -> str:
        array = values.numpy(force=True) if isinstance(values, Tensor) else np.asarray(values)
        return self._graph.initializer.add(
            name=f"constant{len(self._graph.initializer)}",
            dims=array.shape,
            data_type=getattr(_ONNX.TensorProto, _TYPES[array.dtype.name]),
            raw_data=array.tobytes(),
        ).name
