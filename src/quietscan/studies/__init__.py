"""All that is one paper's, a folder each."""
