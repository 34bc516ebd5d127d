"""The supervisor's services, and `oeclbf send`, which calls them."""

import functools

from rclpy.node import Node
from std_srvs.srv import Trigger

from oeclbf_ros.choices import Command
from oeclbf_ros.errors import FlightError
from oeclbf_ros.ros.process import ros_process
from oeclbf_ros.supervision.fleet import Fleet

ATTEMPTS, PATIENCE = 5, 1.0  # s; a reply is lost if the server has yet to discover its client


def offer_services(node: Node, fleet: Fleet) -> None:
    def serve(command: Command, drone: int | None, _: object, response: Trigger.Response) -> object:
        refusals = fleet.command(command, drone)
        response.success, response.message = not refusals, "\n".join(refusals)
        return response

    targets = {"all": None, **{drone.name: k for k, drone in enumerate(fleet.scenario.drones)}}
    for name, drone in targets.items():
        for command in Command:
            callback = functools.partial(serve, command, drone)
            node.create_service(Trigger, f"{name}/{command.value}", callback)


def send(command: Command, drone: str, namespace: str) -> str:
    """Returns the reasons for a refusal, if any."""
    name = f"{namespace}/{drone}/{command.value}"
    with ros_process([namespace]) as spinner:
        spinner.add(node := Node("send", namespace=namespace))
        client = node.create_client(Trigger, name)
        for _ in range(ATTEMPTS):
            if client.wait_for_service(PATIENCE):
                reply = client.call_async(Trigger.Request())
                if spinner.spin_until(reply.done, PATIENCE):
                    return str(reply.result().message)
    raise FlightError(f"nothing answers at {name}; check the drone's name and --namespace")
