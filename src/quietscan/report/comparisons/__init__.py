"""Tables and figures of methods side by side, which belong to no paper."""
