"""One of two computers, in a network namespace of its own. Run it under `unshare`:

    computer.py SOCKET ADDRESS COMMAND...

Its one network interface leads, through the inherited socket, to the other computer. What it sends
is delayed and partly lost, and all of it is lost while a file named `partition` exists.
"""

import fcntl
import os
import random
import select
import socket
import struct
import subprocess
import sys
import time
from collections import deque
from pathlib import Path

DELAY, LOSS = 0.003, 0.02  # s, and share of the frames, each way
TUNSETIFF, TAP_WITHOUT_HEADERS = 0x400454CA, 0x1002

cable, address, command = socket.socket(fileno=int(sys.argv[1])), sys.argv[2], sys.argv[3:]
tap = os.open("/dev/net/tun", os.O_RDWR)
fcntl.ioctl(tap, TUNSETIFF, struct.pack("16sH", b"eth0", TAP_WITHOUT_HEADERS))
for words in (
    "mount -t tmpfs tmpfs /dev/shm",  # so that DDS cannot take a short cut
    "ip link set lo up",
    f"ip address add {address}/24 dev eth0",
    "ip link set eth0 mtu 9000 up",
    "ip route add default dev eth0",
):
    subprocess.run(words.split(), check=True)

child, under_way, chance = subprocess.Popen(command), deque(), random.Random(address)
cable.setblocking(False)
while child.poll() is None:
    wait = max(under_way[0][0] - time.monotonic(), 0) if under_way else 0.05
    ready = select.select([tap, cable], [], [], wait)[0]
    if tap in ready:
        frame = os.read(tap, 65_536)
        if chance.random() >= LOSS and not Path("partition").exists():
            under_way.append((time.monotonic() + DELAY, frame))
    try:
        if cable in ready:
            os.write(tap, cable.recv(65_536))
        while under_way and under_way[0][0] <= time.monotonic():
            cable.send(under_way.popleft()[1])
    except OSError:  # the other computer is busy or has gone, and the frame is lost
        pass
sys.exit(child.returncode)
