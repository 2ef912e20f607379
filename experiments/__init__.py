"""Comparisons and studies: the runner, results, statistics, plots, reports and command line."""
