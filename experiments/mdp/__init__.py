"""Exact analysis of environments that have a model, and ways to look at an agent in one."""
