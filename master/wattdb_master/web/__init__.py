"""The master's web port: the dashboard and the metrics."""
