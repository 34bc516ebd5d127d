"""What a flight leaves behind: its log, score, files and picture."""
