"""Writing a rosbag2 in MCAP that opens at any moment, even after its writer has been killed."""

import errno
import io
import json
import os
import struct
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from mcap.writer import Writer

from oeclbf_ros.bags.channels import Channel
from oeclbf_ros.bags.messages import STORE

VERSION = 8  # Humble cannot read version 9
FILE = "bag_0.mcap"
ABOUT = "oeclbf_ros"  # the MCAP metadata record that says which flight this is
SAVE_PERIOD = 0.5  # s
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


@dataclass
class _Topic:
    number: int
    described: dict[str, Any]
    count: int = 0


class Bag:
    """Messages reach the disk every SAVE_PERIOD. After an OSError, what was saved still opens."""

    def __init__(self, folder: Path, about: Mapping[str, str]) -> None:
        folder.mkdir()
        self._folder, self._about = folder, dict(about)
        self._file = (folder / FILE).open("xb", buffering=0)
        self._pending = _Pending()
        self._writer = Writer(self._pending)
        self._writer.start("ros2")
        self._writer.add_metadata(ABOUT, self._about)
        self._schemas: dict[str, int] = {}
        self._topics: dict[str, _Topic] = {}
        self._first = self._last = 0
        self._saved_at = time.monotonic()

    def add_topic(self, channel: Channel) -> None:
        kind = channel.kind
        if kind not in self._schemas:
            definition = STORE.generate_msgdef(kind, ros_version=2)[0].encode()
            self._schemas[kind] = self._writer.register_schema(kind, "ros2msg", definition)
        profile = {  # as rmw numbers them
            "history": 1,
            "depth": channel.depth,
            "reliability": 1 if channel.reliable else 2,
            "durability": 1 if channel.latched else 2,
        }
        profile |= {"liveliness": 1, "avoid_ros_namespace_conventions": False}
        times = {key: dict(NEVER) for key in ("deadline", "lifespan", "liveliness_lease_duration")}
        qos = {"offered_qos_profiles": yaml.dump([profile | times], Dumper=yaml.CSafeDumper)}
        number = self._writer.register_channel(channel.name, "cdr", self._schemas[kind], qos)
        described = {"name": channel.name, "type": kind, "serialization_format": "cdr", **qos}
        described["type_description_hash"] = STORE.hash_rihs01(kind)
        self._topics[channel.name] = _Topic(number, described)

    def write(self, channel: Channel, nanoseconds: int, raw: bytes) -> None:
        if channel.name not in self._topics:
            self.add_topic(channel)
        topic = self._topics[channel.name]
        self._writer.add_message(topic.number, nanoseconds, raw, nanoseconds)
        topic.count += 1
        self._first, self._last = self._first or nanoseconds, nanoseconds
        self.save_if_due()

    def save_if_due(self) -> None:
        if time.monotonic() - self._saved_at > SAVE_PERIOD:
            self.save()

    def save(self) -> None:
        self._saved_at = time.monotonic()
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
        topics = [
            {"topic_metadata": topic.described, "message_count": topic.count}
            for topic in self._topics.values()
        ]
        span = {
            "starting_time": {"nanoseconds_since_epoch": self._first},
            "duration": {"nanoseconds": self._last - self._first},
            "message_count": sum(topic.count for topic in self._topics.values()),
        }
        information = {
            "version": VERSION,
            "storage_identifier": "mcap",
            "relative_file_paths": [FILE],
            **span,
            "topics_with_message_count": topics,
            "compression_format": "",
            "compression_mode": "",
            "files": [{"path": FILE, **span}],
            "custom_data": self._about,
            "ros_distro": os.environ.get("ROS_DISTRO", "jazzy"),
        }
        # JSON is YAML, and many times quicker to write.
        text = json.dumps({"rosbag2_bagfile_information": information}, ensure_ascii=False)
        draft = self._folder / "metadata.new"
        draft.write_text(text, "utf-8")
        draft.replace(self._folder / "metadata.yaml")
