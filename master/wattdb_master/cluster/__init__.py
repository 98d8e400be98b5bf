"""The live edge of the governor: real nodes, real time and real wake signals."""
