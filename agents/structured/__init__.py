"""Agents that use ensembles, goals, skills, self-set tasks or factors."""

NAMES: dict[str, str] = {
    "bootstrapped-dqn": "bootstrapped:BootstrappedDQN",
    "intrinsic-ppo": "intrinsic_ppo:IntrinsicPPO",
    "h-dqn": "h_dqn:HDQN",
    "intrinsic-options": "skills:IntrinsicOptions",
    "self-play": "self_play:SelfPlay",
    "factored-psrl": "factored:FactoredPSRL",
    "factored-ucrl": "factored:FactoredUCRL",
}
