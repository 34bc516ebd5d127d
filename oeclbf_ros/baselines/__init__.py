"""Published methods to compare with. They carry no guarantee."""
