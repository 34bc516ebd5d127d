"""Writing a rosbag2 in MCAP that opens at any moment, even after its writer has been killed."""

import copy
import errno
import io
import os
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from mcap.writer import Writer
from rosbags.typesys import Stores, get_typestore

VERSION = 8  # Humble cannot read version 9
FILE = "bag_0.mcap"
# The records that end an MCAP file without an index: data end, footer, and the magic bytes
TRAILER = (
    struct.pack("<BQI", 0x0F, 4, 0) + struct.pack("<BQQQI", 0x02, 20, 0, 0, 0) + b"\x89MCAP0\r\n"
)
NEVER = {"sec": 0, "nsec": 0}


class _Pending(io.BytesIO):
    """What has not reached the disk yet, at its place in the whole file."""

    saved = 0

    def tell(self) -> int:
        return self.saved + super().tell()


class Bag:
    """Messages reach the disk at each `save`. After an OSError, what was saved still opens."""

    def __init__(self, folder: Path, about: Mapping[str, str]) -> None:
        folder.mkdir()
        self._folder, self._about = folder, dict(about)
        self._file = (folder / FILE).open("xb", buffering=0)
        self._pending = _Pending()
        self._writer = Writer(self._pending)
        self._writer.start("ros2")
        self._types = get_typestore(Stores.ROS2_JAZZY)
        self._schemas: dict[str, int] = {}
        self._topics: dict[int, dict[str, Any]] = {}
        self._first = self._last = 0

    def add_topic(self, name: str, kind: str, depth: int, reliability: int, durability: int) -> int:
        """Returns its channel. The last three are the publisher's QoS, as rmw numbers them."""
        if kind not in self._schemas:
            definition = self._types.generate_msgdef(kind, ros_version=2)[0].encode()
            self._schemas[kind] = self._writer.register_schema(kind, "ros2msg", definition)
        profile = {
            "history": 1,
            "depth": depth,
            "reliability": reliability,
            "durability": durability,
        }
        profile |= {"liveliness": 1, "avoid_ros_namespace_conventions": False}
        times = {key: dict(NEVER) for key in ("deadline", "lifespan", "liveliness_lease_duration")}
        qos = {"offered_qos_profiles": yaml.safe_dump([profile | times])}
        channel = self._writer.register_channel(name, "cdr", self._schemas[kind], qos)
        described = {"name": name, "type": kind, "serialization_format": "cdr", **qos}
        described["type_description_hash"] = self._types.hash_rihs01(kind)
        self._topics[channel] = {"topic_metadata": described, "message_count": 0}
        return channel

    def write(self, channel: int, nanoseconds: int, raw: bytes) -> None:
        self._writer.add_message(channel, nanoseconds, raw, nanoseconds)
        self._topics[channel]["message_count"] += 1
        self._first, self._last = self._first or nanoseconds, nanoseconds

    def save(self) -> None:
        self._writer.flush()
        self._commit(TRAILER)

    def close(self) -> None:
        """Adds the index."""
        with self._file:
            self._writer.finish()
            self._commit(b"")

    def _commit(self, trailer: bytes) -> None:
        """One write puts the new records over the old trailer, and a new trailer after them."""
        pending, descriptor = self._pending, self._file.fileno()
        records = pending.getvalue()
        try:
            if os.pwrite(descriptor, records + trailer, pending.saved) < len(records + trailer):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        except OSError:
            self._file.truncate(pending.saved + len(TRAILER))
            os.pwrite(descriptor, TRAILER, pending.saved)
            raise
        pending.saved += len(records)
        pending.seek(0)
        pending.truncate()
        self._describe()

    def _describe(self) -> None:
        span = {
            "starting_time": {"nanoseconds_since_epoch": self._first},
            "duration": {"nanoseconds": self._last - self._first},
            "message_count": sum(topic["message_count"] for topic in self._topics.values()),
        }
        information = {
            "version": VERSION,
            "storage_identifier": "mcap",
            "relative_file_paths": [FILE],
            **span,
            "topics_with_message_count": list(self._topics.values()),
            "compression_format": "",
            "compression_mode": "",
            "files": [{"path": FILE, **copy.deepcopy(span)}],
            "custom_data": self._about,
            "ros_distro": os.environ.get("ROS_DISTRO", "jazzy"),
        }
        draft = self._folder / "metadata.new"
        text = yaml.dump({"rosbag2_bagfile_information": information}, Dumper=yaml.CSafeDumper)
        draft.write_text(text, "utf-8")
        draft.replace(self._folder / "metadata.yaml")
