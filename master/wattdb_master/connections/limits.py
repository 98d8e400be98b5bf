"""What one master allows its clients. docs/clients.md and docs/security.md state these."""

CONNECTIONS_MAX = 512
CALLS_MAX = 2048
QUEUE_MAX = 448
TOKENS_MAX = 1000
STATEMENT_BYTES_MAX = 16_000_000
MESSAGE_BYTES_MAX = 256 * 2**20
PARAMETERS_BYTES_MAX = 256_000_000

# For each connection. Some drivers never close what they open, so the oldest makes room.
PREPARED_MAX = 1024
PREPARED_BYTES_MAX = 64_000_000
RESULTS_MAX = 64

# An unread result keeps nodes awake, so it goes long before an idle connection does.
UNREAD_S_MAX = 30 * 60
IDLE_S_MAX = 8 * 3600
