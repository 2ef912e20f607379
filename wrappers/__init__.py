"""Exploration bonuses, encoders, and their adapters to Gymnasium and Stable-Baselines3."""
