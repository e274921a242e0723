"""The `edgewalk` command."""
