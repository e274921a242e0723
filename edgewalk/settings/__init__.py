"""Typed settings. Hydra composes them from `conf/`, and they are validated once, here."""
