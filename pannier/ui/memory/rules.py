"""When and how chats are compacted, with a preview on the open one."""

import streamlit as st

from pannier.chat import upkeep
from pannier.chat.dialogue import Dialogue
from pannier.core.text import counted
from pannier.memory.policy import SUMMARY_PROMPT, Budget, Policy, load_policy, save_policy
from pannier.ui import session
from pannier.ui.chat import markup
from pannier.ui.memory.compactions import compact_button, message_list, run


def show_rules(dialogue: Dialogue | None) -> None:
    policy = load_policy(session.user().store)
    left, right = st.columns(2, gap="large")
    with left:
        _show_controls(policy)
    if dialogue:
        with right:
            _show_preview(dialogue, policy)


def _change(name: str) -> None:
    store, value = session.user().store, st.session_state[f"memory_{name}"]
    if name == "summary_prompt":
        value = value.strip() or SUMMARY_PROMPT
    save_policy(store, load_policy(store).model_copy(update={name: value}))


def _show_controls(policy: Policy) -> None:
    for name, value in policy:
        st.session_state[f"memory_{name}"] = value
    for name, label, least, most, step, form, tip in (
        (
            "trigger",
            "Compact when the chat fills",
            30,
            95,
            5,
            "%d%%",
            "Of the room beside system text, tools and pins.",
        ),
        ("keep_turns", "Latest turns to keep", 1, 20, 1, "%d", "Fewer are kept if they would leave too little room."),
        ("every", "Also compact every (0 is off)", 0, 100, 2, "%d messages", "At 0, only token use decides."),
    ):
        st.slider(
            label, least, most, step=step, format=form, help=tip, key=f"memory_{name}", on_change=_change, args=(name,)
        )
    st.text_area(
        "Summary prompt",
        key="memory_summary_prompt",
        height=130,
        max_chars=2000,
        help="Sent as one more message at the end of the chat. Clear it to get the default back.",
        on_change=_change,
        args=("summary_prompt",),
    )
    st.caption("These settings hold for all your chats, and for `pannier ask`.")


def _show_preview(dialogue: Dialogue, policy: Policy) -> None:
    plan, budget = upkeep.preview(dialogue.memory, policy), Budget.of(dialogue.memory, policy)
    messages = [message for turn in plan.compacted for message in turn]
    left = budget.trigger - budget.used
    when = f"The trigger is {counted(left, 'token')} away." if left > 0 else "The chat is past the trigger."
    older = ", and all before them," * dialogue.past.partial
    kept = counted(len(plan.kept), "turn")
    what = f"{counted(len(messages), 'message')}{older} would be compacted now, and {kept} would stay."
    lines = markup.line("timer", when) + markup.line(
        "compress", what if messages else "Nothing would be compacted now."
    )
    st.html(f'<h2 class="pn-memory-title">Preview</h2>{lines}{message_list(messages, len(messages))}')
    if messages and compact_button(dialogue):
        run(upkeep.compact_now(dialogue))
