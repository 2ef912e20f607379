"""Analysis of bandits: meters, lower bounds, and pictures of what an agent believes."""
