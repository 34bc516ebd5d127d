"""Where the shipped scenarios and models lie, and which ones these are."""

import hashlib
from pathlib import Path


def shipped(folder: str) -> Path:
    """`config` or `models`: inside the package once installed, beside it in a checkout."""
    package = Path(__file__).resolve().parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


def digest(*files: Path) -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def source_digest(*folders: str) -> str:
    """Of those folders' code; by default, of all the code and the shipped models."""
    package = Path(__file__).parent
    code = [
        path for folder in folders or ["."] for path in sorted(package.glob(f"{folder}/**/*.py"))
    ]
    return digest(*code, *([] if folders else sorted(shipped("models").glob("*.onnx"))))


POLICIES = ("attention", "onboard")  # the first is the default


def policy_model(setting: str | None) -> Path:
    if (name := setting or POLICIES[0]) in POLICIES:
        return shipped("models") / f"policy_{name}.onnx"
    return Path(name).expanduser()


def attention_model(setting: str | None) -> Path:
    return Path(setting).expanduser() if setting else shipped("models") / "attention.onnx"
