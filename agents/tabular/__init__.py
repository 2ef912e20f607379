"""Tabular and planning agents."""

NAMES: dict[str, str] = {
    "q-learning": "q_learning:QLearning",
    "sarsa": "q_learning:Sarsa",
}
