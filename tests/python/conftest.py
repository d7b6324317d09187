"""Tests use the reference device, which compiles nothing, unless they take the fixture `device`."""

import os
import signal
from pathlib import Path

import hypothesis
import pytest
import shoal

ROOT = Path(__file__).parents[2]
CHOSEN_DEVICES = os.environ.get("SHOAL_TEST_DEVICES")

os.environ["SHOAL_DEVICE"] = "reference"
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
hypothesis.configuration.set_hypothesis_home_dir(ROOT / "build" / "hypothesis")
hypothesis.settings.register_profile(
    "shoal",
    max_examples=int(os.environ.get("SHOAL_TEST_PROGRAMS", "300")),
    deadline=None,
    derandomize=True,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("shoal")


def present(name: str) -> str:
    """Skips the test if the device is absent, unless SHOAL_TEST_DEVICES asks for it."""
    if CHOSEN_DEVICES is not None and name not in CHOSEN_DEVICES.split(","):
        pytest.skip(f"SHOAL_TEST_DEVICES leaves out {name}")
    try:
        return shoal.Device(name).name
    except shoal.Error as error:
        if CHOSEN_DEVICES is not None:
            raise
        pytest.skip(str(error))


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def device(request: pytest.FixtureRequest) -> str:
    return present(request.param)


@pytest.fixture(scope="session")
def cuda() -> str:
    return present("cuda")


@pytest.fixture(scope="session")
def opencl() -> str:
    return present("opencl")


@pytest.fixture(scope="session")
def root() -> Path:
    """Of the source tree."""
    return ROOT
