"""When did another drone hold each one back?   python examples/replay.py BAG"""

import sys
from collections import Counter
from pathlib import Path

from oeclbf_ros import BagReader, Replay

bag = BagReader(Path(sys.argv[1]))
scenario, held = bag.scenario(), Counter()
for replayed in Replay(bag, scenario).steps(range(len(scenario.drones))):
    if any(row.startswith("drone") for row in replayed.step.report.binding):
        held[replayed.drone] += scenario.vehicle.dt
for drone, seconds in sorted(held.items()):
    print(f"{scenario.drones[drone].name} was held back by other drones for {seconds:.2f} s")
