"""What a drone has seen and heard."""
