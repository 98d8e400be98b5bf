"""`wattdb sql`: running statements from the command line, a file or the shell."""
