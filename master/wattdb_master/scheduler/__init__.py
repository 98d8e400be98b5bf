"""When each query starts, and on which nodes. Like the EnergyController, it does no I/O."""
