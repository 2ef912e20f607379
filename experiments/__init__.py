"""Comparisons and studies: the runner, results, statistics, plots, report and command line.

A `Task` (tasks.py) is an environment with a budget, and a `Cell` (cells.py) is one agent on one
task. `plans` checks them, `running` plays a batch of a cell's seeds, `scheduling` spreads batches
over `workers`, and `store` keeps them. `compare` and `run_study` both go through `runner` and
return `Results`.
"""
