"""The page of `quietscan inspect`."""
