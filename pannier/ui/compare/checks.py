"""Saved checks, run over variants into a grid."""

import time
from html import escape

import streamlit as st

from pannier.checks.cases import SUITES, Case, Suite
from pannier.checks.replay import CheckRun, Outcome
from pannier.core.text import counted, duration
from pannier.prompts.named_files import slug
from pannier.prompts.presets import apply_preset, preset_names
from pannier.ui import session
from pannier.ui.chat import markup
from pannier.ui.chat.approval import show_approval
from pannier.ui.compare.variants import VariantCards, old_mark
from pannier.ui.layout import dialog_is_open, errors_shown, show_error
from pannier.ui.prompts.file_bar import show_file_bar, show_text_editor

_OUTLINE = Suite(cases=(Case(message="What is the capital of France?", contains=("Paris",)),)).text()


def show_checks() -> None:
    user = session.user()
    name = show_file_bar(SUITES, session.settings().preset, _OUTLINE)
    with st.expander("Cases"), errors_shown():
        show_text_editor(SUITES, name)
    suite, base = SUITES.load(user, name), session.settings()
    if slug(suite.preset) in preset_names(user):
        base = apply_preset(user, suite.preset, base)
    else:
        st.html(markup.line("info", f"There is no preset {suite.preset} here, so variants start from the open chat."))
    cards, run = VariantCards(f"check_variants_{name}", base, fewest=1), CheckRun.latest(user)
    running = run is not None and not run.done
    with st.container(horizontal=True, vertical_alignment="center"):
        label = f"Run {counted(len(suite.cases), 'check')}"
        if st.button(label, type="primary", icon=":material/play_arrow:", disabled=running):
            CheckRun(session.engine(), user, suite, cards.variants, session.settings(), cards.chosen, name).start()
            st.rerun()
        if run and running:
            st.button("Stop", icon=":material/stop:", on_click=run.stop)
        st.caption("Tools give their recorded results. None is run.")
    has_results = run is not None and run.name == name
    cards.show(expanded=not (running or has_results))
    if run and running and not dialog_is_open():
        _follow(run)
    elif run and has_results and not running:
        _show_finished(run, is_old=(run.suite, run.variants) != (suite, cards.variants))


def _follow(run: CheckRun) -> None:
    asked = run.job and run.job.asked
    if run.job and asked:
        show_approval(run.job)
    progress, grid, drawn = st.empty(), st.empty(), -1
    while not run.done and (run.job and run.job.asked) is asked:
        "tab" in st.session_state  # noqa: B015  (Streamlit can only take a click when the script touches it)
        if drawn != (drawn := len(run.outcomes)):
            progress.progress(drawn / run.total, f"{drawn} of {run.total} done")
            grid.html(_grid(run))
        time.sleep(0.1)
    st.rerun()


def _show_finished(run: CheckRun, is_old: bool) -> None:
    if run.error:
        show_error(run.error)
    stopped = markup.line("stop_circle", f"Stopped after {len(run.outcomes)} of {run.total}.") if run.stopped else ""
    st.html(old_mark(is_old) + stopped + _grid(run))


def _grid(run: CheckRun) -> str:
    outcomes, columns, cases = run.outcomes.copy(), range(len(run.variants)), run.suite.cases
    head = "".join(f"<th>{escape(label)}</th>" for label in run.labels)
    rows = [
        f"<tr>{_title(case)}{''.join(_cell(outcomes.get((at, number))) for at in columns)}</tr>"
        for number, case in enumerate(cases)
    ]
    seconds = [sum(one.seconds for (index, _), one in outcomes.items() if index == at) for at in columns]
    foot = "".join(f"<th>{run.passed(at)} of {len(cases)} passed in {duration(seconds[at])}</th>" for at in columns)
    return (
        f'<div class="pn-table pn-still pn-results" tabindex="0"><table><thead><tr><th>Check</th>{head}</tr></thead>'
        f"<tbody>{''.join(rows)}</tbody><tfoot><tr><th>In all</th>{foot}</tr></tfoot></table></div>"
    )


def _title(case: Case) -> str:
    own = ", ".join(case.settings).replace("_", " ").replace("system", "system prompt")
    return f"<td>{escape(case.title)}{own and markup.line('tune', f'With its own {own}')}</td>"


def _cell(outcome: Outcome | None) -> str:
    if outcome is None:
        return "<td>–</td>"
    icon, word, look = ("cancel", "Fail", "pn-error") if outcome.faults else ("check_circle", "Pass", "pn-ok")
    body = "".join(markup.line("close", fault) for fault in outcome.faults)
    body += markup.steps(outcome.reply) + markup.block(outcome.reply.text, "Answer")
    return f"<td>{markup.step(icon, word, ' '.join(outcome.faults), body, duration(outcome.seconds), look)}</td>"
