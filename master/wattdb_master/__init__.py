"""The master: catalog, planner, scheduler and EnergyController."""
