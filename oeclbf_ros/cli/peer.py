"""`oeclbf peer`."""

import contextlib

from oeclbf_ros.errors import InputError
from oeclbf_ros.scenario.reading import load_scenario
from oeclbf_ros.sim.peer import Peer


def run_peer(source: str) -> None:
    scenario = load_scenario(source)
    try:
        peer = Peer(scenario)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    for drone in scenario.drones:
        print(f"{drone.name} listens at {drone.uri}")
    print("Fly them with --backend cflib. Ctrl-C switches them off.", flush=True)
    with contextlib.suppress(KeyboardInterrupt):
        peer.serve(lambda: True)
    for drone, board in zip(scenario.drones, peer.boards, strict=True):
        state = "locked" if board.locked else "crashed" if board.crashed else "sound"
        print(
            f"{drone.name}: {state}; motors off in the air for {1000 * board.longest_fall:.0f} ms"
        )
