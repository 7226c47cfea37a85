"""The `quietscan` command."""
