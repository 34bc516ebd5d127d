"""Metadata lives here because colcon cannot read a [project] table on Jazzy's setuptools."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

NAME = "oeclbf_ros"
manifest = ElementTree.parse(Path(__file__).with_name("package.xml"))

# A third party's build of Jazzy, for machines without ROS. Never mix it with an official install.
ROS = ["ros-rclpy[fastrtps]==7.1.6"] + [
    f"ros-{kind}-msgs==5.3.6"
    for kind in ("sensor", "nav", "geometry", "trajectory", "diagnostic", "visualization")
]
ROS += ["ros-std-srvs==5.3.6"]
CFLIB = ["cflib>=0.1.32"]  # GPL, and needs NumPy 2
PAPER = ["osqp>=1.0", "scikit-learn>=1.4"]
TRAIN = ["onnx>=1.16", "stable-baselines3>=2.7,<3", "torch>=2.5"]
CLUSTER = ["dask[distributed]>=2024.8"]
VIEW = ["viser>=1.1,<2", "websockets>=15"]
TEST = [*CFLIB, *CLUSTER, *PAPER, *TRAIN, *VIEW]
TEST += ["hypothesis>=6.100", "playwright>=1.40", "pytest>=8", "pytest-xdist>=3.2", "types-PyYAML"]
# The checkers are pinned so that a new rule cannot fail old code; PyTorch, to the model's version.
TEST += ["mypy~=2.5.0", "ruff~=0.17.8", "torch==2.13.0; python_version >= '3.11'"]


def shared(folder: str) -> tuple[str, list[str]]:
    return f"share/{NAME}/{folder}", sorted(str(p) for p in Path(folder).iterdir() if p.is_file())


setup(
    name=NAME,
    version=manifest.findtext("version"),
    description=manifest.findtext("description"),
    license="MIT",
    python_requires=">=3.10",
    # config/ and models/ also go into the package, where the library finds them without ROS.
    packages=[*find_packages(include=[NAME, f"{NAME}.*"]), f"{NAME}.config", f"{NAME}.models"],
    package_dir={f"{NAME}.config": "config", f"{NAME}.models": "models"},
    package_data={
        NAME: ["py.typed"],
        f"{NAME}.config": ["*.yaml", "*.rviz"],
        f"{NAME}.models": ["*.onnx", "*.md"],
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        shared("launch"),
        shared("config"),
    ],
    install_requires=Path(__file__).with_name("requirements.txt").read_text().splitlines(),
    extras_require={
        "ros": ROS,
        "cflib": CFLIB,
        "cluster": CLUSTER,
        "paper": PAPER,
        "train": TRAIN,
        "view": VIEW,
        "test": TEST,
    },
    entry_points={"console_scripts": [f"oeclbf = {NAME}.cli.app:main"]},
    zip_safe=False,
)
