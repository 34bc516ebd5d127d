"""Where a drone wants to go. Safety depends on nothing in here."""
