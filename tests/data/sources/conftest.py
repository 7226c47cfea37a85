from tests.data.sources.project import hub, project, site, waits

__all__ = ["hub", "project", "site", "waits"]
