"""The live control loop in the test's process, with real nodes."""

import signal
import subprocess
from dataclasses import replace

from tests.cluster.processes import eventually
from wattdb_common.config import EnergyConfig, MasterConfig, NodeConfig
from wattdb_common.launch import EXIT_REFUSED, environment_with, module_command
from wattdb_common.rpc import trust
from wattdb_master.cluster.cluster import Cluster
from wattdb_master.energy.messages import Demand

TOKEN = "0123456789abcdef"
NODE = "storage-1"
NEEDS = frozenset([frozenset([NODE])])
QUERY = Demand(NEEDS, work_s=0.01)


class Rig:
    def __init__(self, directory, **settings):
        self.directory = directory
        self.cards = []
        (directory / "master").mkdir()
        self.config = MasterConfig(
            data_dir=directory / "master",
            token=TOKEN,
            client_token=TOKEN[::-1],
            control_port=0,
            energy=EnergyConfig(policy="static", wakes_per_hour=1000),
            **settings,
        )
        self.start_master()

    def start_master(self):
        self.cluster = Cluster(self.config)
        self.config = replace(self.config, control_port=self.cluster.control_port)
        self.cluster.start()

    def node_config(self, name=NODE, folder=None, **settings):
        data_dir = self.directory / (folder or name)
        config = NodeConfig(
            name=name,
            role="storage",
            master=f"127.0.0.1:{self.config.control_port}",
            token=TOKEN,
            data_dir=data_dir,
            swap_dir=data_dir / "swap",
            threads=1,
            tls=self.config.tls,
            ca_file=self.config.data_dir / "ca.crt",
        )
        return replace(config, **settings)

    def start_node(self, name=NODE, folder=None, **settings):
        """Behind an imitated card, unless `sleep` says that it has a board."""
        config = self.node_config(name, folder, **settings)
        imitated = config.sleep == "freeze"
        card = subprocess.Popen(
            module_command("wattdb_common.node.card" if imitated else "wattdb_storage"),
            env=environment_with(config, True if imitated else None),
            stdin=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.cards.append(card)
        return card

    def add_node(self, name=NODE, **settings):
        card = self.start_node(name, **settings)
        eventually(lambda: card.poll() is not None or self.row(name).get("state") == "awake")
        assert card.poll() is None, card.stderr.read()
        return card

    def row(self, name=NODE):
        return next((row for row in self.cluster.node_rows() if row["name"] == name), {})

    def reach(self, state, name=NODE):
        eventually(lambda: self.row(name).get("state") == state)

    def states(self):
        return self.cluster.power_events_table()["to_state"].to_pylist()

    def close(self):
        for card in self.cards:
            card.terminate()
            card.send_signal(signal.SIGCONT)
            card.wait()
        self.cluster.close()
        trust(None)


def refusal_of(card):
    assert card.wait(60) == EXIT_REFUSED
    return card.stderr.read().splitlines()[-1]
