"""LightningModules, with their optimisers and metrics."""
