"""Bandit policies for contexts, expert advice and continuous arms."""

NAMES = {
    "linucb": "linear:LinUCB",
    "lin-thompson": "linear:LinThompson",
    "exp4": "exp4:Exp4",
    "zooming": "zooming:Zooming",
}
