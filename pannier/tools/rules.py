"""The owner's choices for each tool: on or off, ask or allow, shared or not."""

from typing import Literal

from pannier.store.preferences import Preference, Preferences

Choice = Literal["on", "asks", "shared"]

_RULES = Preference("tool_rules", dict[str, dict[Choice, bool]], {})
SHARED_AT_FIRST = ("shipped:clock.py:get_current_time", "shipped:calculator.py:calculate")


def mcp_key(server: str, name: str = "") -> str:
    return f"mcp:{server!r}:{name}"


class Rules:
    def __init__(self, preferences: Preferences) -> None:
        self._preferences = preferences

    def all(self) -> dict[str, dict[Choice, bool]]:
        """Returns what the owner has set, by the tool's key."""
        return self._preferences.get(_RULES)

    def set(self, key: str, choice: Choice, value: bool) -> None:
        saved = self.all()
        saved.setdefault(key, {})[choice] = value
        self._preferences.set(_RULES, saved)

    def forget_server(self, server: str, earlier_name: str = "") -> None:
        """Ends what was allowed under a server's name. What was forbidden, also under its earlier name, stays."""
        rules, prefix = self.all(), mcp_key(server)
        kept = {key: rule for key, rule in rules.items() if not key.startswith(prefix)}
        for key, rule in rules.items():
            for old in (prefix, mcp_key(earlier_name)):
                if key.startswith(old):
                    forbidden = {choice: value for choice, value in rule.items() if value == (choice == "asks")}
                    kept[prefix + key[len(old) :]] = kept.get(prefix + key[len(old) :], {}) | forbidden
        self._preferences.set(_RULES, kept)
