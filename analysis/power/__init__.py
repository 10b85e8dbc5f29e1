"""How many people and pairs a study needs to find an effect."""
