import json
import math
import re

import pytest

from pannier.chat.events import Asked, Wrote
from tests.support.scripted import Say

pytestmark = pytest.mark.usefixtures("club")

IDA = ("find_member", {"email": "ida@club.test"})
LOANS = ("list_loans", {"card": 731})


@pytest.fixture
def settings(settings):
    return settings.changed(model="plain")


def leaning(chance, text="Hmm"):
    """An answer in words whose first token had this chance of opening a call."""
    options = [{"token": text, "logprob": math.log(1 - chance)}, {"token": '[{"', "logprob": math.log(chance)}]
    return Say(text, logprobs=[options[0] | {"top_logprobs": options}])


def listed(*calls):
    return json.dumps([{"name": name, "arguments": arguments} for name, arguments in calls])


def writes(*calls, unsure=(), rivals=None):
    """A list of calls, with a low probability on the tokens in `unsure`, and these chances of other first names."""
    text, first = listed(*calls), calls[0][0]
    tokens = [{"token": one, "logprob": -3 if one in unsure else 0} for one in re.findall(r"\w+|\W+", text)]
    options = [{"token": name, "logprob": math.log(chance)} for name, chance in (rivals or {}).items()]
    next(one for one in tokens if one["token"] == first)["top_logprobs"] = [*options, {"token": "x", "logprob": -12}]
    return Say(text, logprobs=tokens)


def made(reply):
    return [(call.name, call.arguments) for call in reply.calls]


def allowed(request):
    return [form["properties"]["name"]["const"] for form in request["format"]["items"]["anyOf"]]


def test_a_turn_that_needs_no_tool_is_one_request_with_nothing_after_the_question(ollama, ask):
    ollama.say(leaning(0.01, "Hello."))
    assert ask("Hi").text == "Hello."
    [request] = ollama.requests
    assert request["messages"][-1] == {"role": "user", "content": "Hi"}
    assert not request.keys() & {"tools", "format"}


def test_without_probabilities_a_written_call_runs_and_each_request_extends_the_last(ollama, ask):
    ollama.say(listed(IDA), "It is Ida.", "731.")
    assert made(ask("Who is ida@club.test?")) == [IDA]
    assert ask("Her card?").text == "731."
    prompts = [ollama.render(request) for request in ollama.requests]
    assert all(map(str.startswith, prompts[1:], prompts))
    assert "card 731" in prompts[-1]


def test_a_clue_in_the_question_tips_a_model_that_hesitates(ollama, ask):
    ollama.say(leaning(0.01, "Maybe."), leaning(0.01, "Invented."), writes(IDA), "It is Ida.")
    assert ask("Is it so?").text == "Maybe."
    reply = ask("Who is ida@club.test?")
    assert (made(reply), reply.text) == ([IDA], "It is Ida.")


def test_a_made_up_argument_is_asked_for_and_leaves_a_record(ollama, ask):
    ollama.say(leaning(0.9), writes(("find_member", {"email": "john@example.com"})), "Which email?")
    reply = ask("Find a member")
    assert (reply.calls, reply.text) == ([], "Which email?")
    assert "made up email" in reply.notices[0]
    assert "email" in ollama.requests[-1]["messages"][-1]["content"]


@pytest.mark.parametrize(("unsure", "runs"), [((), True), (("12",), False)])
def test_a_value_that_is_not_copied_passes_only_if_the_model_is_sure(ollama, ask, unsure, runs):
    ollama.say(leaning(0.9), writes(("list_loans", {"card": 12}), unsure=unsure))
    assert bool(ask("Prêts de la carte douze").calls) == runs


@pytest.mark.parametrize("made_up", ["IDA_001", "ida_record"])
def test_a_label_made_from_a_word_of_the_question_is_not_run(ollama, ask, plugins, made_up):
    shelf = '@tool\ndef find_shelf(code: str) -> str:\n    """Finds a shelf."""\n    return ""\n'
    (plugins / "shelf.py").write_text(f"from pannier import tool\n{shelf}")
    ollama.say(leaning(0.9), writes(("find_shelf", {"code": made_up}), unsure=["ida_record"]))
    reply = ask("Find the shelf of Ida")
    assert reply.calls == []
    assert f'made up code "{made_up}"' in reply.notices[0]


def test_an_optional_argument_that_nobody_asked_for_is_left_out(ollama, ask):
    ollama.say(leaning(0.9), writes(("list_loans", {"card": 731, "state": "late"}), unsure=["late"]))
    reply = ask("Loans on 731")
    assert made(reply) == [LOANS]
    assert "late" in reply.calls[0].repairs[0]


def test_a_call_with_no_sign_that_it_is_meant_gives_way_to_an_answer(ollama, ask):
    ollama.say(leaning(0.9), writes(("opening_hours", {}), unsure=["opening_hours"]), "Oslo.")
    reply = ask("Capital of Norway?")
    assert (reply.calls, reply.text) == ([], "Oslo.")
    assert "opening_hours was not run" in reply.notices[0]


def test_a_missing_argument_is_fetched_by_another_tool_and_never_by_a_write(ollama, ask):
    guess = writes(("list_loans", {"card": 0}), rivals={"find_member": 0.1, "cancel_card": 0.3})
    ollama.say(leaning(0.9), guess, writes(IDA), writes(LOANS), "A canoe.")
    reply = ask("What has ida@club.test got out?")
    assert (made(reply), reply.text) == ([IDA, LOANS], "A canoe.")
    offered = [allowed(request) for request in ollama.requests if "format" in request]
    assert ["cancel_card" in names for names in offered] == [True, False, False]


def test_a_part_of_the_question_that_was_skipped_gets_its_call(ollama, ask):
    other = ("find_member", {"email": "bo@club.test"})
    ollama.say(leaning(0.9), writes(IDA), writes(other), "Both are members.")
    assert made(ask("Who are ida@club.test and bo@club.test?")) == [IDA, other]


def test_a_call_repeated_for_ever_runs_once(ollama, ask):
    ollama.respond = lambda body: '{"answer": "Ida."}' if "answer" in str(body.get("format")) else listed(IDA)
    reply = ask("Who is ida@club.test?")
    assert (made(reply), reply.text) == ([IDA], "Ida.")


def test_a_call_cut_off_by_the_reply_length_is_written_again_with_room(ollama, ask):
    ollama.say(Say('[{"name": "find_m', done_reason="length"), listed(IDA), "Ida.")
    assert made(ask("Who is ida@club.test?", max_tokens=4)) == [IDA]
    assert ollama.requests[1]["options"]["num_predict"] > 100


def test_a_required_tool_is_called_whatever_the_question(ollama, ask):
    ollama.say(writes(("opening_hours", {}), unsure=["opening_hours"]))
    assert made(ask("Hi", tool_choice="required")) == [("opening_hours", {})]


def test_with_an_output_schema_the_tool_runs_and_then_the_answer_fits(ollama, ask):
    ollama.say(leaning(0.9), writes(IDA), leaning(0.01), '{"name": "Ida"}')
    reply = ask("Who is ida@club.test?", output_schema={"type": "object"})
    assert (made(reply), reply.text, reply.status) == ([IDA], '{"name": "Ida"}', "done")


def test_a_thinking_model_is_left_to_its_own_decision(ollama, ask):
    ollama.say(Say("Oslo.", thinking="[A capital]", logprobs=leaning(0.9).logprobs))
    assert ask("Capital of Norway?").text == "Oslo."


@pytest.mark.parametrize("name", ["plain", "native"])
def test_among_a_hundred_tools_a_subset_is_offered_and_shown(ollama, ask, plugins, name):
    one = '@tool\ndef gauge_{0}(unit: str) -> str:\n    """Reads gauge {0} of the old pump house."""\n    return ""\n'
    (plugins / "a_crowd.py").write_text("from pannier import tool\n" + "".join(map(one.format, range(100))))
    ollama.say(*([listed(IDA)] * 2 if name == "plain" else [Say(calls=[IDA])]))
    reply = ask("Find the member ida@club.test", model=name)
    assert made(reply) == [IDA]
    assert "find_member" in reply.notices[0]
    assert "Finds a club member" in ollama.render(ollama.requests[-1])
    assert max(map(ollama.count, ollama.requests)) < 2400
    before = ollama.requests[-1]
    ask("Thanks", model=name)
    after = ollama.requests[-1]
    assert (after["messages"][0], after.get("tools")) == (before["messages"][0], before.get("tools"))


def test_a_name_that_the_grammar_forced_gives_way_to_the_likeliest_rival(ollama, ask):
    forced = writes(("opening_hours", {}), unsure=["opening_hours"], rivals={"list": 0.3, "add": 0.01})
    ollama.say(leaning(0.9), forced, writes(LOANS), "A canoe.")
    reply = ask("What is out on 731?")
    assert (made(reply), reply.notices) == ([LOANS], [])
    assert allowed(ollama.requests[2]) == ["list_loans"]


def test_a_number_goes_to_the_parameter_that_the_word_beside_it_names(ollama, ask):
    ollama.say(leaning(0.9), writes(("add", {"a": 731, "b": 731}), rivals={"list": 0.2}), writes(LOANS), "A canoe.")
    reply = ask("What is out on card 731?")
    assert made(reply) == [LOANS]
    assert "add was not run" in reply.notices[0]


def test_each_tool_is_taught_by_a_turn_whose_values_are_blank(ollama, ask):
    ask("Hi")
    messages = [message["content"] for message in ollama.requests[0]["messages"]]
    place = messages.index(listed(("list_loans", {"card": 0, "state": "?"})))
    assert re.fullmatch(r"Lists what .*\ncard \(integer\):\nstate \(optional\):.*\(any, late\)", messages[place - 1])


def test_a_blank_is_asked_for_if_required_and_otherwise_left_out(ollama, ask):
    ollama.say(leaning(0.9), writes(("list_loans", {"card": 0, "state": "?"})), "Which card?")
    asking = ask("Show my loans")
    assert (asking.calls, asking.text) == ([], "Which card?")
    ollama.say(leaning(0.9), writes(("list_loans", {"card": 731, "state": "?"})), "A canoe.")
    reply = ask("731")
    assert (made(reply), reply.calls[0].repairs) == ([LOANS], [])


def test_a_blank_inside_a_value_never_reaches_the_tool(ollama, ask, plugins):
    greet = '@tool\ndef greet(names: list[str]) -> str:\n    """Greets people."""\n    return ""\n'
    (plugins / "greet.py").write_text(f"from pannier import tool\n{greet}")
    ollama.say(leaning(0.9), writes(("greet", {"names": ["Ida", "?"]})))
    assert made(ask("Greet Ida")) == [("greet", {"names": ["Ida"]})]


def test_an_option_for_a_number_that_would_go_unused_cannot_be_skipped(ollama, ask, plugins):
    rooms = '@tool\ndef rooms(seats: int, floor: int = 1) -> str:\n    """Finds rooms."""\n    return ""\n'
    (plugins / "rooms.py").write_text(f"from pannier import tool\n{rooms}")
    for question, needed in [("Rooms for 8", ["seats"]), ("Rooms for 8 on level 3", ["seats", "floor"])]:
        ollama.say(leaning(0.9))
        ask(question)
        request = [request for request in ollama.requests if "format" in request and len(allowed(request)) > 1][-1]
        forms = dict(zip(allowed(request), request["format"]["items"]["anyOf"], strict=True))
        assert forms["rooms"]["properties"]["arguments"]["required"] == needed


@pytest.mark.parametrize(
    ("second", "shown"),
    [
        ("It is Ida, with card 731.", "It is Ida, with card 731."),
        ("A poet.", "Ida, card 731"),
    ],
)
def test_a_small_models_answer_that_ignores_the_result_is_never_shown(
    ollama, conversation, settings, small, second, shown
):
    ollama.say(leaning(0.9), writes(IDA), leaning(0.01, "A famous painter."), second)
    job = conversation.send("Who is ida@club.test?", settings.changed(model=small))
    assert "".join(event.text for event in job.events() if isinstance(event, Wrote)) == shown
    assert "held nothing from the results" in job.wait().notices[0]


def test_results_are_answered_without_a_penalty_on_repeating_them(ollama, ask):
    ollama.say(leaning(0.9), writes(IDA), "It is Ida.")
    ask("Who is ida@club.test?")
    assert [request["options"].get("repeat_penalty") for request in ollama.requests] == [None, 1, 1]


def test_after_small_talk_a_question_about_a_tool_is_tried_whatever_the_odds(ollama, ask):
    ollama.say(leaning(1e-5, "Hello."), leaning(1e-5, "Bring a towel."))
    ask("Hi")
    assert ask("Which things should someone pack for several hours outside?").text == "Bring a towel."
    ollama.say(leaning(1e-5, "Invented."), writes(("opening_hours", {})), "9 to 5.")
    assert made(ask("Opening hours?")) == [("opening_hours", {})]


def test_a_denied_write_is_reported_without_asking_the_model(ollama, conversation, settings):
    ollama.say(leaning(0.9), writes(("cancel_card", {"card": 731})), "It is cancelled.")
    job = conversation.send("Cancel card 731", settings)
    job.answer(next(event.id for event in job.events() if isinstance(event, Asked)), "deny")
    assert job.wait().text == "Nothing was done: the call to cancel_card was denied."


def test_a_template_does_not_hide_a_lookup(ollama, ask):
    ollama.say(leaning(0.0001, "Answer:"), writes(IDA), "Answer: Ida")
    assert made(ask("Who is ida@club.test?", template="{{ message }} Begin with Answer:")) == [IDA]


def test_a_call_that_begins_against_the_odds_is_not_shown(ollama, ask):
    again = Say(listed(IDA), logprobs=leaning(0.4).logprobs)
    ollama.say(leaning(0.9), writes(IDA), again, "It is Ida.")
    reply = ask("Who is ida@club.test?")
    assert (made(reply), reply.text) == ([IDA], "It is Ida.")


def test_a_choice_that_the_question_names_cannot_be_skipped(ollama, ask):
    ollama.say(leaning(0.9), writes(("list_loans", {"card": 731, "state": "late"})))
    ask("Late loans on 731")
    forms = dict(zip(allowed(ollama.requests[1]), ollama.requests[1]["format"]["items"]["anyOf"], strict=True))
    assert forms["list_loans"]["properties"]["arguments"]["required"] == ["card", "state"]
