"""What a benchmark tells its user: tables in the terminal, a JSON file and an HTML page."""
