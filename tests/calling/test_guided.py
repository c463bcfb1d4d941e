import json

import pytest

from pannier.chat.turn import MAX_ROUNDS
from pannier.documents.intake import attach
from tests.calling.conftest import token
from tests.support.app import until
from tests.support.scripted import Say, model

IDA = '[find_member(email="ida@club.test")]'


def made(reply):
    return [(call.name, *call.arguments.values()) for call in reply.calls]


def last_message(ollama):
    return ollama.requests[-1]["messages"][-1]["content"]


def last_prefill(ollama):
    return ollama.requests[-1]["prefill"]


@pytest.mark.parametrize(
    ("parameters", "capabilities", "mode"),
    [(3.1e9, ["tools"], "guided"), (7.2e9, ["tools"], "native"), (0, ["tools"], "native"), (70e9, [], "guided")],
)
def test_auto_mode_goes_by_size_and_training(ollama, ask, club, parameters, capabilities, mode):
    ollama.models["some:latest"] = model(*capabilities, parameters=int(parameters))
    assert ask("Hi", model="some").mode == mode
    assert len(ollama.requests) == 1


def test_small_talk_takes_one_request(ollama, guided):
    reply = guided("Good morning")
    assert (reply.text, reply.calls, len(ollama.requests)) == ("Here you are.", [], 1)


@pytest.mark.parametrize("leaning", [0.95, 0.2])
def test_a_call_runs_also_if_the_model_would_have_skipped_it(ollama, player, guided, leaning):
    player.calls, player.leaning = [IDA], leaning
    reply = guided("Who is the member ida@club.test?")
    assert (made(reply), reply.text) == ([("find_member", "ida@club.test")], "Here you are.")
    assert last_prefill(ollama) == (
        '[ find_member(email="ida@club.test")]\nResult: name: Ida, card: 731, active: yes\nThe result in plain words:'
    )


def test_after_a_long_result_the_question_comes_again(ollama, player, guided, plugins):
    (plugins / "rules.py").write_text(
        'from pannier import tool\n@tool\ndef rules():\n    """Gives the rules."""\n    return "Be kind. " * 200\n'
    )
    player.calls = ["[rules()]"]
    assert guided("What are the rules?").text == "Here you are."
    assert last_message(ollama).startswith("Result:\nGives the rules: Be kind.")
    assert last_message(ollama).endswith("What are the rules?")


def test_each_turn_extends_the_prompt_of_the_last_answer(ollama, player, guided):
    player.calls = [IDA]
    guided("Who is ida@club.test?")
    before, player.calls = ollama.requests[-1], []
    guided("Thanks")
    answered = {"role": "assistant", "content": f"{before['prefill']} Here you are."}
    assert ollama.requests[-1]["messages"][:-1] == [*before["messages"], answered]


def test_a_chain_gets_the_value_that_its_goal_lacks(player, guided):
    player.calls = [["[list_loans(card=?)]", IDA], "[list_loans(card=731)]"]
    assert made(guided("List the loans of ida@club.test")) == [("find_member", "ida@club.test"), ("list_loans", 731)]


def test_a_list_of_calls_is_reopened_for_the_second_thing_asked(ollama, player, guided):
    def closes_early(body):
        both = body.get("prefill", "").endswith(",")
        player.calls = ["[list_loans(card=731), list_loans(card=12)]" if both else "[list_loans(card=731)]"]
        return player(body)

    ollama.respond = closes_early
    assert made(guided("What is on cards 731 and 12?")) == [("list_loans", 731), ("list_loans", 12)]


@pytest.mark.parametrize("written", ["?", "christina@club.test"])
def test_an_address_is_copied_whole(player, guided, written):
    player.calls = [[f'[find_member(email="{written}")]', '[find_member(email="Christopher@club.test")]']]
    assert made(guided("Who is Christopher@club.test?")) == [("find_member", "Christopher@club.test")]


@pytest.mark.parametrize("call", ["[list_loans(card=?)]", "[list_loans(card=12345)]", '[list_loans(card="mine")]'])
def test_a_missing_value_is_asked_for(ollama, player, guided, call):
    player.calls, player.unsure = [call], {"12345": 0.2}
    reply = guided("List my loans")
    assert (reply.calls, reply.text) == ([], "Here you are.")
    assert "asks me for the card" in last_message(ollama)
    assert "list_loans was not run: no card was given" in reply.remarks[0]


@pytest.mark.parametrize(
    ("question", "runs"), [("Describe the Log4Shell vulnerability", True), ("Describe CVE-2021-44226 and 45046", False)]
)
def test_a_read_may_use_a_code_that_the_model_knows_but_not_one_that_it_miscopied(player, guided, question, runs):
    player.calls = ['[advisory(cve="CVE-2021-44228")]']
    assert (("advisory", "CVE-2021-44228") in made(guided(question))) == runs


def test_an_unsure_option_is_left_out_of_a_read_but_never_out_of_a_write(player, guided):
    player.calls, player.unsure = ['[list_loans(card=731, state="late")]'], {"late": 0.3, "true": 0.3}
    reply = guided("List the loans on card 731")
    assert (made(reply), len(reply.calls[0].repairs)) == ([("list_loans", 731)], 1)
    player.calls = ["[cancel_card(card=731, dry_run=true)]"]
    assert made(guided("Only preview cancelling card 731")) == [("cancel_card", 731, True)]


@pytest.mark.parametrize(("card", "decision", "said"), [(731, "deny", "was denied"), (12, "once", "returned false")])
def test_a_write_that_did_not_happen_is_never_called_done(player, guided, card, decision, said):
    player.calls, player.answer = [f"[cancel_card(card={card})]"], "Done!"
    text = guided(f"Cancel card {card}", decision).text
    assert said in text and "Done" not in text


def test_an_empty_result_is_given_as_nothing_found(ollama, player, guided):
    player.calls = ["[list_loans(card=5)]"]
    guided("List the loans on card 5")
    assert "Result: nothing found" in last_prefill(ollama)


@pytest.mark.parametrize(
    ("question", "request_"),
    [
        ("Wer ist ida@club.test?", "auf Deutsch"),
        ("¿Quién es ida@club.test?", "en español"),
        ("Qui est ida@club.test ?", "en français"),
        ("Кто такая ida@club.test?", "the question's language"),
        ("In welchem Verein spielt „The Red Fox“ ida@club.test?", "auf Deutsch"),
        ("Is ida@club.test a friend of Zoë de la Tour?", "plain words"),
    ],
)
def test_the_answer_is_asked_for_in_the_users_language(ollama, player, guided, question, request_):
    player.calls = [IDA]
    guided(question)
    assert request_ in last_prefill(ollama)


def test_a_model_that_keeps_calling_ends_in_words(ollama, player, guided):
    player.calls = [IDA] * (MAX_ROUNDS + 2)
    reply = guided("Who is ida@club.test?")
    assert (len(reply.calls), reply.text) == (1, "Here you are.")


def test_a_call_to_a_made_up_tool_is_never_the_answer(player, guided):
    player.calls = ['[send_text(to="Ida")]']
    reply = guided("Write her a text")
    assert (reply.calls, reply.text) == ([], "Here you are.")


def test_a_template_does_not_hide_a_lookup(player, guided):
    player.calls, player.leaning = [IDA], 1e-6
    assert guided("Who is ida@club.test?", template="{{ message }} Begin with Answer:").calls


def test_a_required_call_is_made_or_the_user_is_told(player, guided):
    player.calls, player.leaning = ["[visits()]"], 1e-6
    assert made(guided("Hi", tool_choice="required")) == [("visits",)]
    player.calls = []
    assert "A tool call was required" in guided("Hi", tool_choice="required").error


def test_with_an_output_schema_the_tool_runs_and_then_the_answer_fits(player, guided):
    player.calls, player.answer = [IDA], '{"name": "Ida"}'
    reply = guided("Who is ida@club.test?", output_schema={"type": "object"})
    assert (len(reply.calls), json.loads(reply.text), reply.status) == (1, {"name": "Ida"}, "done")


def test_a_thinking_model_decides_without_thinking_and_keeps_its_template(ollama, player, guided):
    ollama.models["small:latest"]["capabilities"].append("thinking")
    player.calls = [IDA]
    assert guided("Who is ida@club.test?").calls
    assert all("prefill" in body for body in ollama.requests)
    player.calls = []
    guided("Why is the sky blue?")
    assert ollama.requests[-1]["think"] is True


def test_a_server_without_probabilities_is_believed(ollama, ask, club):
    ollama.say(IDA, "It is Ida.")
    reply = ask("Who is ida@club.test?", model="plain")
    assert (made(reply), reply.text) == ([("find_member", "ida@club.test")], "It is Ida.")


def test_a_call_cut_off_by_the_reply_length_is_written_again_with_room(ollama, ask, club):
    ollama.say(Say('[find_member(email="id', done_reason="length"), IDA[1:], "Ida.")
    assert ask("Who is ida@club.test?", model="plain", max_tokens=4).calls
    assert ollama.requests[1]["options"]["num_predict"] > 100


@pytest.mark.parametrize("mode", ["guided", "native"])
def test_among_hundreds_of_tools_the_likeliest_are_described_and_named(ollama, ask, plugins, club, mode):
    one = '@tool\ndef gauge_{0}(unit: str) -> str:\n    """Reads gauge {0} of the old pump house."""\n    return ""\n'
    (plugins / "a_crowd.py").write_text("from pannier import tool\n" + "".join(map(one.format, range(150))))
    reply = ask("Find the member ida@club.test", tool_mode=mode)
    assert "find_member" in reply.notices[0]
    before = ollama.requests[-1]
    assert "Finds a club member" in ollama.render(before) and ollama.count(before) < 2400
    ask("Thanks", tool_mode=mode)
    after = ollama.requests[-1]
    assert (after["messages"][: len(before["messages"])], after.get("tools")) == (
        before["messages"],
        before.get("tools"),
    )


def test_the_call_is_written_while_the_user_types_and_runs_only_when_they_send(
    engine, ollama, player, guided, conversation, settings
):
    player.calls, question = ["[add_visit()]"], "Add a visit."
    dialogue = engine.run(engine.dialogue(engine.owner, conversation.chat_id, None, settings.changed(model="small")))
    engine.loop.call_soon_threadsafe(engine.read_ahead.want, dialogue, question)
    until(lambda: any("Result:" in body["prompt"] for body in ollama.read_ahead))
    typed = len(ollama.requests)
    reply = guided(question)
    assert [call.status for call in reply.calls] == ["ok"]
    assert all("Result:" in body["prefill"] for body in ollama.requests[typed:])
    assert "while you typed" in engine.owner.store.requests.of(reply.id)[0].purpose
    player.calls = ["[visits()]"]
    assert guided("Count the visits").calls[0].result == "1"


def test_an_id_goes_to_the_parameter_that_is_named_after_its_kind(player, guided):
    player.calls = ['[find_shelf(name="Boats")]']
    guided("Find the shelf Boats")
    player.calls = [["[get_loan(loan_id=44)]", "[list_items(shelf_id=44)]"]]
    assert made(guided("Which items are on it?")) == [("list_items", 44)]


def test_a_good_result_is_not_answered_with_an_apology(ollama, player, guided):
    def apologises(body):
        if body.get("prefill", "").endswith("words:"):
            return Say(" Sorry, I have no access.", logprobs=[token(" Sorry", 0.6, Here=0.4)])
        return player(body)

    player.calls, ollama.respond = ["[add_visit()]"], apologises
    assert guided("Add a visit").text == "Here you are."


def test_a_name_that_the_model_makes_up_leads_to_the_tool_that_it_describes(player, guided):
    player.calls = [['[get_member(email="ida@club.test")]', IDA]]
    assert made(guided("Who is ida@club.test?")) == [("find_member", "ida@club.test")]


def test_a_choice_in_the_users_own_word_becomes_the_likeliest_choice(player, guided, plugins):
    source = 'def is_open(day: Literal["friday", "sunday"]) -> bool:\n    """Tells if we open."""\n    return True\n'
    (plugins / "days.py").write_text(f"from typing import Literal\nfrom pannier import tool\n@tool\n{source}")
    player.calls = [['[is_open(day="vendredi")]', '[is_open(day="friday")]']]
    assert made(guided("Ouvert vendredi ?")) == [("is_open", "friday")]


def test_sql_that_comes_in_place_of_an_answer_is_run(ollama, conversation, settings):
    table = attach(conversation.user.store, conversation.chat_id, "pets.csv", b"kind,legs\ncat,4\nhen,2\n")
    ollama.say("NONE", "SELECT SUM(legs) FROM pets", "Six legs.")
    reply = conversation.send("How many legs?", settings.changed(model="plain"), [table]).wait(60)
    assert (reply.calls[0].result[-1], reply.text) == ("6", "Six legs.")


@pytest.mark.parametrize("described", ["The locker's code.", "The locker's code, such as AB-12."])
def test_a_name_in_place_of_a_code_is_looked_up_first(player, guided, plugins, described):
    docstring = f'"""Tells what a locker holds.\n\n    Args:\n        code: {described}\n    """'
    body = 'return {"LK-44": "a paddle"}[code]'
    (plugins / "lockers.py").write_text(
        f"from pannier import tool\n@tool\ndef locker(code: str):\n    {docstring}\n    {body}\n"
    )
    player.calls = [['[locker(code="Ida Berg")]', '[find_shelf(name="Ida Berg")]']] * 2
    reply = guided("What is in the locker of Ida Berg?")
    assert [call.name for call in reply.calls if call.status == "ok"] == ["find_shelf"]


def test_the_one_needed_value_counts_under_a_name_of_the_models_own(player, guided):
    player.calls = ['[find_member(address="ida@club.test")]']
    [call] = guided("Who is ida@club.test?").calls
    assert (call.arguments, call.repairs) == ({"email": "ida@club.test"}, ["email: was named address"])


def test_a_query_after_a_sentence_is_run(ollama, conversation, settings):
    table = attach(conversation.user.store, conversation.chat_id, "pets.csv", b"kind,legs\ncat,4\nhen,2\n")
    ollama.say("NONE", "You can use this:\n```sql\nSELECT SUM(legs) FROM pets\n```", "Six legs.")
    reply = conversation.send("How many legs?", settings.changed(model="plain"), [table]).wait(60)
    assert reply.calls[0].result[-1] == "6" and "SELECT" not in reply.text


@pytest.mark.parametrize(
    ("question", "tool"), [("Count the visits", "visits"), ("Count the legs of each kind", "query_tables")]
)
def test_a_table_leaves_another_tools_question_to_it(ollama, player, conversation, settings, question, tool):
    def writes_sql_when_asked(body):
        is_asked = "SQL" in body["messages"][-1]["content"] and "prefill" not in body
        return "SELECT SUM(legs) FROM pets" if is_asked else player(body)

    table = attach(conversation.user.store, conversation.chat_id, "pets.csv", b"kind,legs\ncat,4\nhen,2\n")
    player.calls, ollama.respond = ["[visits()]"], writes_sql_when_asked
    reply = conversation.send(question, settings.changed(model="small"), [table]).wait(60)
    assert [call.name for call in reply.calls] == [tool]


def test_a_write_never_runs_on_a_placeholder(player, guided, plugins):
    source = 'def close_lane(lane: str):\n    """Closes a lane."""\n'
    (plugins / "lanes.py").write_text(f"from pannier import tool\n@tool(writes=True)\n{source}")
    player.calls = ['[close_lane(lane="lane_label")]']
    assert guided("One of the lanes has to be closed").calls == []


def test_an_option_that_a_read_does_not_take_is_left_out_and_shown(player, guided):
    player.calls = ['[list_loans(card=731, state="borrowed")]']
    [call] = guided("List what is borrowed on card 731").calls
    assert (call.status, call.arguments) == ("ok", {"card": 731})
    assert call.repairs == ['state: left out "borrowed", which the tool does not take']


def test_a_lookup_is_not_followed_by_a_write_that_nobody_asked_for(player, guided):
    player.calls = [IDA, "[cancel_card(card=731)]"]
    assert made(guided("Who is ida@club.test?")) == [("find_member", "ida@club.test")]


@pytest.mark.parametrize(("leaning", "calls"), [(0.9, [("search_rules", "pets")]), (0.3, [])])
def test_a_clear_wish_for_a_tool_that_there_is_not_becomes_a_search(player, guided, plugins, leaning, calls):
    source = 'def search_rules(query: str):\n    """Searches the handbook."""\n    return "Dogs are welcome."\n'
    (plugins / "rules.py").write_text(f"from pannier import tool\n@tool\n{source}")
    player.calls, player.leaning = [["[pet_policy()]", '[search_rules(query="pets")]']], leaning
    player.unsure = {"pets": 0.1}
    assert made(guided("May I bring my dog?")) == calls


def test_a_write_that_would_be_refused_gives_way_to_a_sound_call(player, guided):
    player.calls = [["[cancel_card(card=731, only_loans=true)]", "[list_loans(card=731)]"]]
    assert made(guided("Don't cancel card 731, only list its loans")) == [("list_loans", 731)]


@pytest.mark.parametrize(
    ("typed", "path"), [("/srv/notes", "/srv/notes"), ("srv/notes", "srv/notes"), ("/old/srv/notes", "srv/notes")]
)
def test_a_copied_path_keeps_its_first_slash(player, guided, plugins, typed, path):
    source = 'def list_folder(path: str):\n    """Lists a folder."""\n    return ["a.txt"]\n'
    (plugins / "folders.py").write_text(f"from pannier import tool\n@tool\n{source}")
    player.calls = ['[list_folder(path="srv/notes")]']
    assert made(guided(f"List the folder {typed}")) == [("list_folder", path)]


def test_a_named_file_is_read_though_the_model_says_that_it_has_no_access(ollama, player, guided, plugins):
    def apologises(body):
        return player(body) if "prefill" in body else Say("I cannot.", logprobs=[token("I", 0.9, **{"[": 1e-4})])

    source = 'def read_file(path: str):\n    """Reads a file."""\n    return "In May."\n'
    (plugins / "files.py").write_text(f"from pannier import tool\n@tool\n{source}")
    player.calls, ollama.respond = ['[read_file(path="plan.md")]'], apologises
    assert made(guided("By plan.md, when do we start?")) == [("read_file", "plan.md")]


@pytest.mark.parametrize("name", ["Boats", "McLeod", "BoatHouse"])
def test_a_new_name_is_looked_up_by_a_model_that_hardly_wants_to(player, guided, name):
    player.calls, player.leaning = [f'[find_shelf(name="{name}")]'], 0.08
    assert made(guided(f"Where is {name}?")) == [("find_shelf", name)]


@pytest.mark.parametrize(
    ("wish", "runs"), [("stop_card", True), ("get_card", False), ("member_card", False), ("card", False)]
)
def test_a_made_up_name_leads_to_a_write_only_if_it_speaks_of_a_change(player, guided, wish, runs):
    player.calls = [[f"[{wish}(card=731)]", "[cancel_card(card=731)]"]]
    assert (("cancel_card", 731) in made(guided("See to card 731"))) == runs


def test_an_unsure_option_gives_way_to_a_second_choice_that_holds_the_questions_name(ollama, player, guided, plugins):
    def hesitates(body):
        if body.get("prefill") != "[":
            return player(body)
        parts = [token(' tide(place="', 0.9), token("X", 0.4, Port=0.3), token('")]', 0.9)]
        return Say("".join(part["token"] for part in parts), logprobs=parts)

    source = 'def tide(place: str = ""):\n    """Tells the tide."""\n    return "High."\n'
    (plugins / "tides.py").write_text(f"from pannier import tool\n@tool\n{source}")
    player.calls, ollama.respond = ['[tide(place="Port Erin")]'], hesitates
    assert made(guided("How is the tide in Erin?")) == [("tide", "Port Erin")]


@pytest.mark.parametrize("written", ["name=Boats & oars", 'Boats, "oars"'])
def test_a_text_without_its_quotes_is_written_again(player, guided, written):
    player.calls = [[f"[find_shelf({written})]", '[find_shelf(name="Boats & oars")]']]
    assert made(guided("Find the shelf for boats & oars")) == [("find_shelf", "Boats & oars")]
