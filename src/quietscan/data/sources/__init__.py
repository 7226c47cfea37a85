"""The papers' data sets: what they are, fetching them, and reading their layouts."""
