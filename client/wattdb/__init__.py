"""WattDB: a distributed SQL database whose power draw follows its load."""
