"""Which nodes are awake, and why. Events and the time go in, commands come out, with no I/O.

`governor.Governor` is the way in, for the live master and the simulator alike.
"""
