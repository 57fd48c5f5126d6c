"""The closed word classes of English, and a few sets of synonyms."""

from typing import NamedTuple

# An attribute is the set of values that it may have, as bits.
SINGULAR, PLURAL, ANY_NUMBER = 1, 2, 3
MALE, FEMALE, NEUTER, ANY_GENDER = 1, 2, 4, 7
ANIMATE = MALE | FEMALE


class Pronoun(NamedTuple):
    family: str
    number: int
    gender: int


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


PRONOUNS = {
    form: Pronoun(forms.split()[0], number, gender)
    for forms, number, gender in [
        ("he him his himself", SINGULAR, MALE),
        ("she her hers herself", SINGULAR, FEMALE),
        ("it its itself", SINGULAR, NEUTER),
        ("they them their theirs themselves", PLURAL, ANY_GENDER),
        ("i me my mine myself", SINGULAR, ANIMATE),
        ("we us our ours ourselves", PLURAL, ANIMATE),
        ("you your yours yourself yourselves", ANY_NUMBER, ANIMATE),
    ]
    for form in forms.split()
}
THIRD_PERSON = ("he", "she", "it", "they")  # in the order of the word table's shares
DEMONSTRATIVES = _words("this that these those")
DEFINITE = DEMONSTRATIVES | {"the"}
CUES = {word for word, pronoun in PRONOUNS.items() if pronoun.family in THIRD_PERSON}
QUOTED_CUES = {word for word, pronoun in PRONOUNS.items() if pronoun.family == "i"}
QUANTIFIERS = _words("no any some each every another other many several few most such all both")
FUNCTION_WORDS = DEMONSTRATIVES | _words("the a an of 's ' and in for to on at mr. mrs. ms. dr.")
TITLES = {
    **dict.fromkeys(_words("mr mr. sir lord king prince pope"), MALE),
    **dict.fromkeys(_words("mrs mrs. ms ms. miss lady dame queen princess"), FEMALE),
}
GENDERED_NOUNS = _words(
    "man boy guy father dad son brother husband uncle boyfriend grandfather king prince "
    "woman girl lady mother mom daughter sister wife aunt girlfriend grandmother queen actress"
)
REPORTING_VERBS = _words(
    "say says said saying tell tells told add adds added state states stated write writes wrote "
    "explain explains explained note notes noted ask asks asked reply replies replied comment "
    "comments commented claim claims claimed declare declares declared admit admits admitted"
)
_SYNONYMS = [
    "company firm corporation business manufacturer maker retailer conglomerate giant airline",
    "country nation state republic kingdom",
    "city town capital municipality village",
    "area region district province county",
    "team club side squad",
    "band group",
    "organization organisation agency group body association",
    "university college school institution",
    "film movie",
    "series show sitcom programme",
    "book novel work",
    "song single track",
    "study paper article research",
    "law act bill legislation",
    "newspaper paper",
    "website site",
    "singer musician songwriter rapper artist star",
    "actor actress star",
    "author writer novelist",
    "aircraft plane airplane jet",
    "ship vessel boat",
    "accident crash incident",
]
SYNONYMS = {
    word: frozenset(other for line in _SYNONYMS if word in line.split() for other in line.split())
    for word in " ".join(_SYNONYMS).split()
}
