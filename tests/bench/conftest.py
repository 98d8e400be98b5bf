from tests.simulator.conftest import command

__all__ = ["command"]
