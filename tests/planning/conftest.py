from tests.data.sources.project import project, site

__all__ = ["project", "site"]
