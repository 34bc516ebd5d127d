"""Where the shipped scenarios and models lie."""

from pathlib import Path


def shipped(folder: str) -> Path:
    """`config` or `models`: inside the package once installed, beside it in a checkout."""
    package = Path(__file__).resolve().parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


def attention_model(setting: str | None) -> Path:
    return Path(setting).expanduser() if setting else shipped("models") / "attention.onnx"
