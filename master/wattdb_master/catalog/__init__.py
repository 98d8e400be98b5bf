"""What the database holds: definitions, versions of tables, and where their segments lie."""
