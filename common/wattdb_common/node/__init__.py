"""What storage and processing nodes share: the agent that answers the master, and the card."""
