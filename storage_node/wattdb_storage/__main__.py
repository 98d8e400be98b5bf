"""A storage node's process, as its network card starts it."""

from wattdb_common.process import run_process


def _serve() -> None:
    # Only now, when `run_process` has said which libraries pyarrow may load.
    from wattdb_common.node.process import serve_node
    from wattdb_storage.node import StorageNode

    serve_node(StorageNode)


run_process(_serve)
