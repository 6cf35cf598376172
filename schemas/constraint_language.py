"""The `[constraints.language]` section of the rules file."""

from crosswire.schemas.rules import Settings


class LanguageRules(Settings):
    rivals: dict[str, list[str]]
