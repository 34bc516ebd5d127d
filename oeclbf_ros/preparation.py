"""The checks before any flight, made before a folder is claimed or a process started."""

from oeclbf_ros.choices import MethodName
from oeclbf_ros.errors import InputError
from oeclbf_ros.methods import make_controller
from oeclbf_ros.scenario.reading import load_scenario
from oeclbf_ros.scenario.schema import Scenario


def prepare(scenario: Scenario | str, method: MethodName | None) -> Scenario:
    """Read the scenario, set its method, and make sure that its controller can be built."""
    where = scenario if isinstance(scenario, str) else scenario.name
    if isinstance(scenario, str):
        scenario = load_scenario(scenario)
    scenario = scenario.model_copy(update={"method": method or scenario.method})
    try:
        make_controller(scenario.settings(), 0)
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    return scenario
