import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pannier.search.passages import sentences
from pannier.search.ranking import scores
from pannier.search.words import terms, words


def test_codes_and_addresses_stay_whole():
    text = "Élan's well-known AB-12 went to Chris@Club.test, see notes.txt (3.50)."
    assert " ".join(words(text)) == "elan s well known ab-12 went to chris@club.test see notes.txt 3.50"


@pytest.mark.parametrize(
    ("asked", "written"),
    [
        ("deployed", "the deployment"),
        ("Rechnung", "zwei Rechnungen"),
        ("отчёт", "в Отчетах"),
        ("猫", "我的猫叫米索"),
        ("किताब", "यह किताब है"),
        ("order", "getOrderStatus"),
        ("parcels", "track_parcel"),
        ("AB12", "ab-12"),
        ("office", "oﬃce"),
    ],
)
def test_forms_of_a_word_meet(asked, written):
    assert set(terms(asked)) & set(terms(written))


def test_rare_words_count_most():
    texts = ["The order is late", "The order AB-12 is lost", "The order AB-13 came", "Sunny weather"]
    late, lost, came, weather = scores("Where is order ab-12?", texts)
    assert lost > came > late > weather == 0


@settings(derandomize=True, max_examples=60)
@given(st.text("ab .!\n。", max_size=80))
def test_sentences_lose_nothing(text):
    pieces = list(sentences(text, 20))
    assert "".join(pieces) == text
    assert all(0 < len(piece) <= 20 for piece in pieces)
