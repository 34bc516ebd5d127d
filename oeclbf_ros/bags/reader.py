"""Reading any rosbag2, in MCAP or SQLite, as far as it can be read."""

import contextlib
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import yaml
from mcap import records
from mcap.stream_reader import StreamReader

from oeclbf_ros.bags.writer import ABOUT
from oeclbf_ros.errors import InputError
from oeclbf_ros.scenario.reading import parse_scenario
from oeclbf_ros.scenario.schema import Scenario


class Message(NamedTuple):
    topic: str
    kind: str
    raw: bytes


class BagReader:
    """`path` is a bag's folder, one of its files, or the folder of the flight that it records."""

    def __init__(self, path: Path) -> None:
        path = path.expanduser()
        if not path.exists():
            raise InputError(f"{path}: no such bag; give a bag's folder, or its .mcap or .db3 file")
        path = path.parent if path.name == "metadata.yaml" else path
        self.path = path = path / "bag" if (path / "bag").is_dir() else path
        self.topics: dict[str, str] = {}  # each one's type, once it has been read past
        self.damage: dict[Path, str] = {}  # why a file ended early
        listed = sorted(path.iterdir(), key=_natural) if path.is_dir() else [path]
        self._files = [file for file in listed if file.suffix in (".mcap", ".db3")]
        if not self._files:
            mend = "give a rosbag2's folder, or record one with `oeclbf sim --record`"
            if any(file.suffix == ".zstd" for file in listed):
                mend = "unpack it with `zstd -d` first"
            raise InputError(f"{path}: there is no .mcap or .db3 file; {mend}")
        self.about = self._about()

    def _about(self) -> dict[str, str]:
        """From its first record; version 0.1.0 wrote it to metadata.yaml alone."""
        with contextlib.suppress(Exception), self._files[0].open("rb") as file:
            for record in StreamReader(file, emit_chunks=True).records:
                if isinstance(record, records.Metadata) and record.name == ABOUT:
                    return record.metadata
                if not isinstance(record, records.Header):
                    break
        with contextlib.suppress(OSError, yaml.YAMLError, KeyError, TypeError):
            text = (self._files[0].parent / "metadata.yaml").read_bytes()
            custom = yaml.load(text, yaml.CBaseLoader)["rosbag2_bagfile_information"]["custom_data"]
            return dict(custom) if "oeclbf_ros" in custom else {}
        return {}

    def scenario(self) -> Scenario | None:
        """The one that it records, if it is ours."""
        if "scenario" not in self.about:
            return None
        try:
            content = json.loads(self.about["scenario"])
        except ValueError as error:
            raise InputError(f"{self.path}: its scenario is damaged ({error})") from None
        return parse_scenario(content, f"{self.path}: its scenario")

    def messages(self, wanted: Callable[[str, str], bool]) -> Iterator[Message]:
        """Those whose topic and type are wanted, in the order of recording."""
        for file in self._files:
            try:
                yield from (self._mcap if file.suffix == ".mcap" else self._sqlite)(file, wanted)
            except Exception as error:  # the readers' and decompressors' errors share no other base
                cut = type(error).__name__ == "EndOfFile" or not str(error)
                empty = not file.stat().st_size
                self.damage[file] = (
                    "empty" if empty else "cut short" if cut else f"damaged ({error})"
                )

    def _mcap(self, file: Path, wanted: Callable[[str, str], bool]) -> Iterator[Message]:
        kinds = {0: ""}
        channels: dict[int, tuple[str, str]] = {}
        with file.open("rb") as stream:
            for record in StreamReader(stream, validate_crcs=True).records:
                if isinstance(record, records.Message):
                    if channel := channels.get(record.channel_id):
                        yield Message(*channel, record.data)
                elif isinstance(record, records.Schema):
                    kinds[record.id] = record.name
                elif isinstance(record, records.Channel):
                    self.topics[record.topic] = kind = kinds[record.schema_id]
                    if wanted(record.topic, kind):
                        channels[record.id] = record.topic, kind

    def _sqlite(self, file: Path, wanted: Callable[[str, str], bool]) -> Iterator[Message]:
        from rosbags.rosbag2 import Reader

        with Reader(file) as reader:
            self.topics |= {c.topic: c.msgtype for c in reader.connections}
            if chosen := [c for c in reader.connections if wanted(c.topic, c.msgtype)]:
                for connection, _, raw in reader.messages(chosen):
                    yield Message(connection.topic, connection.msgtype, bytes(raw))

    def troubles(self) -> list[str]:
        return [f"{file} is {what}" for file, what in self.damage.items()]


def _natural(file: Path) -> list[str]:
    """So that bag_10 follows bag_9."""
    return [part.zfill(20) for part in re.split(r"(\d+)", file.name)]
