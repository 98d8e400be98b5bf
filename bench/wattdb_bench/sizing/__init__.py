"""`wattdb size`: the smallest cluster for a load, found with the simulator."""
