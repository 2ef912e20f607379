"""Bonuses and an encoder that are neural networks. Only these need torch."""
