"""The three studies, and where params.yaml keeps each one's keys."""

FIRST = "denomamba"
STUDIES = (FIRST, "ps3t", "ossmdnet")


def key(study: str, name: str, scale: str | None = None) -> str:
    """The dotted key of a study's `name`. DenoMamba's keys have no section of their own."""
    section = name if study == FIRST else f"{study}.{name}"
    return f"scales.{scale}.{section}" if scale else section
