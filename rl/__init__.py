"""Batched environments, replay, the Q-learning update and rollouts."""
