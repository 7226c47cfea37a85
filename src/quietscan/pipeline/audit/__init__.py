"""Checks of stored results: against their own records, and against another commit's."""
