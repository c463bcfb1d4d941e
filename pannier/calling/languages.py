"""What guided mode has to know of the user's language."""

import re
from typing import NamedTuple

from pannier.search.words import COMMON, words


class Language(NamedTuple):
    """Addressed in English, a small model answers in English."""

    opening: str  # of an answer that follows its results in the same message
    request: str  # for an answer to results that came in a message of their own


ENGLISH = Language("The result in plain words:", "Tell me this result in plain words, to answer:")
_UNKNOWN = Language("The result in the question's language:", "From this result, answer in the language of my message:")
# Each language, with its commonest words as `words` gives them.
_BY_WORDS = {
    Language(
        "Das Ergebnis in einem Satz auf Deutsch:",
        "Nenne mir dieses Ergebnis in einem Satz auf Deutsch, als Antwort auf:",
    ): """
        der die das den dem ein eine einen ist sind wird hat haben habe ich wir du sie nicht und oder von mit fur auf im
        zu wie wer wo wann welche welcher welches welchem viel viele bitte gibt es noch mein meine mir
        in an am was um bei vom zum kann""",
    Language(
        "Le résultat en une phrase en français :", "Donne-moi ce résultat en une phrase en français, pour répondre à :"
    ): """
        le la les un une des du de est sont je tu il elle nous vous pas et ou avec pour dans sur en au que qui quel
        quelle quels quelles combien comment quand ce cette mon ma mes moi y t a on l d""",
    Language(
        "El resultado en una frase en español:", "Dime este resultado en una frase en español, para responder a:"
    ): """
        el la los las un una de del es son esta estan hay yo no y con para por en a al que quien cual cuanto cuanta
        cuantos cuantas como cuando donde mi mis tengo tiene tenemos hacemos""",
    Language(
        "Il risultato in una frase in italiano:", "Dimmi questo risultato in una frase in italiano, per rispondere a:"
    ): """
        il lo la gli le un una di del della dell e sono io non con per in nel nella nell a al all che chi qual quale
        quanto quanta quanti quante come quando dove mio mia ho ha""",
    Language(
        "O resultado numa frase em português:", "Diga-me este resultado numa frase em português, para responder a:"
    ): """
        o a os as um uma de do da dos das e sao esta eu nao com para por em no na que quem qual quanto quantos quantas
        como quando onde meu minha tenho tem""",
    Language(
        "Het resultaat in één Nederlandse zin:", "Geef me dit resultaat in één zin in het Nederlands, als antwoord op:"
    ): """
        de het een is zijn wordt heeft heb ik wij je niet en van met voor op in hoe wie wat waar wanneer welke hoeveel
        mijn er nog""",
}
_VOCABULARY = {ENGLISH: COMMON} | {language: frozenset(common.split()) for language, common in _BY_WORDS.items()}


# Titles and names keep their own language.
_TITLES = re.compile(r'["„“«][^"“”»]*["“”»]|(?<=\w )(?:[A-Z]\w+ )+[A-Z]\w+')
_CONJUNCTIONS = re.compile(r"\b(and|or|vs|versus|und|oder|et|ou|y|e|и|или)\b|[&和と、]", re.I)


def joins_things(question: str) -> bool:
    return _CONJUNCTIONS.search(question.lstrip()[1:]) is not None


def language_of(question: str) -> Language:
    """English wins a tie. A language that is not listed here is told by its letters."""
    found = words(_TITLES.sub("", question[:1000]))
    counts = {language: sum(word in common for word in found) for language, common in _VOCABULARY.items()}
    best = max(counts, key=counts.__getitem__)
    is_foreign = re.search(r"[^\W\x00-\x7f]", question) is not None
    if best != ENGLISH and counts[best] > (not is_foreign):
        return best
    return _UNKNOWN if is_foreign and counts[ENGLISH] < 2 else ENGLISH
