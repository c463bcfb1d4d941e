"""What guided mode has to know of the user's language."""

import re

from pannier.search.words import COMMON, words

ENGLISH = "Tell me this result in plain words, to answer:"
_UNKNOWN = "From this result, answer in the language of my message:"
# Each request, with the commonest words of its language as `words` gives them.
_BY_WORDS = {
    "Nenne mir dieses Ergebnis in einem Satz auf Deutsch, als Antwort auf:": """der die das den dem ein eine einen ist
        sind wird hat haben habe ich wir du sie nicht und oder von mit fur auf im zu wie wer wo wann welche welcher
        welches viel viele bitte gibt es noch mein meine mir""",
    "Donne-moi ce résultat en une phrase en français, pour répondre à :": """le la les un une des du de est sont je tu
        il elle nous vous pas et ou avec pour dans sur en au que qui quel quelle quels quelles combien comment quand ce
        cette mon ma mes moi y t""",
    "Dime este resultado en una frase en español, para responder a:": """el la los las un una de del es son esta estan
        hay yo no y con para por en a al que quien cual cuanto cuanta cuantos cuantas como cuando donde mi mis tengo
        tiene tenemos hacemos""",
    "Dimmi questo risultato in una frase in italiano, per rispondere a:": """il lo la gli le un una di del della e sono
        io non con per in nel nella a al che chi qual quale quanto quanta quanti quante come quando dove mio
        mia ho ha""",
    "Diga-me este resultado numa frase em português, para responder a:": """o a os as um uma de do da dos das e sao esta
        eu nao com para por em no na que quem qual quanto quantos quantas como quando onde meu minha tenho tem""",
    "Geef me dit resultaat in één zin in het Nederlands, als antwoord op:": """de het een is zijn wordt heeft heb ik wij
        je niet en van met voor op in hoe wie wat waar wanneer welke hoeveel mijn er nog""",
}
_VOCABULARY = {ENGLISH: COMMON} | {request: frozenset(common.split()) for request, common in _BY_WORDS.items()}


_CONJUNCTIONS = re.compile(r"\b(and|or|vs|versus|und|oder|et|ou|y|e|и|или)\b|[&和と、]", re.I)


def joins_things(question: str) -> bool:
    return _CONJUNCTIONS.search(question.lstrip()[1:]) is not None


def is_english(question: str) -> bool:
    return request_for(question) == ENGLISH and not COMMON.isdisjoint(words(question[:1000]))


def request_for(question: str) -> str:
    """Returns the request to put results into words. Asked in English, a small model answers in English.

    English wins a tie. A language that has no request here is told by its letters.
    """
    found = words(question[:1000])
    counts = {request: sum(word in common for word in found) for request, common in _VOCABULARY.items()}
    best = max(counts, key=counts.__getitem__)
    is_foreign = re.search(r"[^\W\x00-\x7f]", question) is not None
    if best != ENGLISH and counts[best] > (not is_foreign):
        return best
    return _UNKNOWN if is_foreign and counts[ENGLISH] < 2 else ENGLISH
