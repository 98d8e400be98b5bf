"""How a small result reaches `wattdb.connect()` in one call, where Flight SQL takes two.

A statement that begins with the marker may get a FlightInfo with no endpoint. The rows are then an
Arrow stream in the metadata of its schema, which is all that the ADBC driver passes on.
"""

# Not a header: the driver reads those in another thread, and crashes if they change meanwhile.
MARKER = "/* wattdb: rows inline */"
ROWS_KEY = b"wattdb.rows"
BYTES_MAX = 64_000
