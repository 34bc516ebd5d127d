import resource
import signal
import struct

import numpy as np
import pytest
from mcap.reader import make_reader
from rosbags.highlevel import AnyReader

from oeclbf_ros.bags.channels import PHASE
from oeclbf_ros.bags.writer import FILE, Bag


def text(words):
    return b"\0\1\0\0" + struct.pack("<I", len(words) + 1) + words.encode() + b"\0"


def contents(folder):
    with AnyReader([folder]) as bag:
        assert bag.connections[0].ext.offered_qos_profiles[0].durability.name == "TRANSIENT_LOCAL"
        read = [bag.deserialize(raw, c.msgtype).data for c, _, raw in bag.messages()]
    with (folder / FILE).open("rb") as file:
        assert len(list(make_reader(file, validate_crcs=True).iter_messages())) == len(read)
    return read


@pytest.fixture
def bag(tmp_path):
    bag = Bag(tmp_path / "bag", {"scenario": "{}"})
    bag.channel = PHASE.under("")
    return bag


def test_a_bag_opens_after_every_save_and_after_its_close(tmp_path, bag):
    for k in range(3):
        bag.write(bag.channel, k + 1, text(str(k)))
        bag.save()
        assert contents(tmp_path / "bag") == list("012"[: k + 1])
    bag.write(bag.channel, 9, text("last"))
    bag.close()
    assert contents(tmp_path / "bag") == [*"012", "last"]


def test_a_full_disk_keeps_what_was_saved(tmp_path, bag):
    bag.write(bag.channel, 1, text("kept"))
    bag.save()
    bag.write(bag.channel, 2, text(np.random.default_rng(0).bytes(50_000).hex()))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with pytest.raises(OSError, match="No space"):
            bag.save()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert contents(tmp_path / "bag") == ["kept"]
