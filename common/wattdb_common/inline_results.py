"""How a small result reaches `wattdb.connect()` in one call, where Flight SQL takes two.

A client that sends the header may get a FlightInfo with no endpoint. The rows are then an Arrow
stream in the metadata of its schema, which is all that the ADBC driver passes on.
"""

HEADER = "wattdb-inline"
ROWS_KEY = b"wattdb.rows"
BYTES_MAX = 64_000
