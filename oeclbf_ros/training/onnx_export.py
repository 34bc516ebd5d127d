"""Writing a network as ONNX, with metadata that names its `format`."""

import warnings
from pathlib import Path

import onnx
import torch


def export(
    network: torch.nn.Module,
    example: torch.Tensor,
    path: Path,
    metadata: dict[str, str],
    names: tuple[str, str],
    rows: tuple[str, str],
) -> None:
    """`names` are the input's and the output's; `rows` name their first axes, of any length."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # the newer exporter needs onnxscript
        torch.onnx.export(
            network,
            (example,),
            str(path),
            input_names=[names[0]],
            output_names=[names[1]],
            dynamic_axes={name: {0: row} for name, row in zip(names, rows, strict=True)},
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load(path)
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, path)
