"""Tabular and planning agents."""

NAMES: dict[str, str] = {
    "q-learning": "q_learning:QLearning",
    "sarsa": "q_learning:Sarsa",
    "optimistic-q": "model_free:OptimisticQ",
    "delayed-q": "model_free:DelayedQ",
    "r-max": "optimistic:RMax",
    "e3": "e3:E3",
    "mbie": "optimistic:MBIE",
    "mbie-eb": "optimistic:MBIEEB",
    "beb": "optimistic:BEB",
    "ucrl2": "ucrl2:UCRL2",
    "ucbvi": "episodic:UCBVI",
    "psrl": "episodic:PSRL",
    "rlsvi": "episodic:RLSVI",
    "uct": "uct:UCT",
    "phased-q": "phased_q:PhasedQ",
}
