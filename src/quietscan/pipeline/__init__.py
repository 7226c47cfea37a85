"""params.yaml, the graph and its checks: all that turns the library into a run."""
