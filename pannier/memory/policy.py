"""A user's choices about memory, and the token budget that follows from them."""

from dataclasses import dataclass
from typing import Self

from pydantic import BaseModel, Field

from pannier.memory.past import Memory
from pannier.store import Store
from pannier.store.preferences import Preference

SUMMARY_PROMPT = (
    "Summarise our whole conversation so far, any earlier summary included, in about five short bullet points. "
    "Keep names, ids, numbers and decisions exactly. Use no tool, and write only the bullet points."
)
SUMMARY_TOKENS = 256
MAX_MEMORY_TOKENS = 1000
# As shares of the trigger. Each compaction costs a reading of the prompt, so it must buy many turns.
LANDING_SHARE = 0.7
MEMORY_SHARE = 0.5


class Policy(BaseModel):
    trigger: int = Field(default=80, ge=30, le=95)  # per cent of the room that the chat itself has
    every: int = Field(default=0, ge=0)  # also compact after this many messages; 0 is never
    keep_turns: int = Field(default=4, ge=1)
    summary_prompt: str = SUMMARY_PROMPT
    search_chats: bool = True  # a question about an earlier chat looks through the user's others


_POLICY = Preference("memory", Policy, Policy())


def load_policy(store: Store) -> Policy:
    return store.preferences.get(_POLICY)


def save_policy(store: Store, policy: Policy) -> None:
    store.preferences.set(_POLICY, policy)


@dataclass(frozen=True)
class Budget:
    """In tokens. System text, tools and pins cannot be compacted, so the rest is measured beside them."""

    fixed: int
    free: int
    used: int
    trigger: int

    @classmethod
    def of(cls, memory: Memory, policy: Policy) -> Self:
        prompt = memory.prompt()
        fixed = sum(prompt.sources[source] for source in ("system", "tools", "pins"))
        free = max(memory.builder.limit - fixed, 0)
        return cls(fixed, free, prompt.tokens - fixed, free * policy.trigger // 100)

    @property
    def landing(self) -> int:
        return int(self.trigger * LANDING_SHARE)

    @property
    def memory(self) -> int:
        """For the summary and the kept details together."""
        return min(int(self.trigger * MEMORY_SHARE), MAX_MEMORY_TOKENS)

    @property
    def summary(self) -> int:
        return min(SUMMARY_TOKENS, self.memory * 7 // 10)
