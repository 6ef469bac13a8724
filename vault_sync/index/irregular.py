"""English words whose forms a stemmer keeps apart. Only queries use them, so the index does not depend on the list."""

# Forms that are mostly another word, such as "left", "bit" and "wound", are left out.
_IRREGULAR = (
    "become became, begin began begun, bend bent, bite bitten, blow blew blown, break broke broken, bring brought, "
    "build built, buy bought, catch caught, choose chose chosen, come came, deal dealt, dig dug, draw drew drawn, "
    "drink drank drunk, drive drove driven, eat ate eaten, fall fell fallen, feed fed, feel felt, fight fought, "
    "find found, fly flew flown, forget forgot forgotten, freeze froze frozen, get got gotten, give gave given, "
    "go went gone, grow grew grown, hang hung, hear heard, hide hid hidden, hold held, keep kept, know knew known, "
    "lead led, lend lent, lose lost, make made, mean meant, meet met, overwrite overwrote overwritten, pay paid, "
    "rebuild rebuilt, rewrite rewrote rewritten, ride rode ridden, run ran, say said, see saw seen, seek sought, "
    "sell sold, send sent, shoot shot, show shown, sing sang sung, sit sat, sleep slept, speak spoke spoken, "
    "spend spent, stand stood, steal stole stolen, swim swam swum, take took taken, teach taught, tell told, "
    "think thought, throw threw thrown, understand understood, wake woke woken, wear wore worn, win won, "
    "write wrote written, child children, foot feet, index indices, man men, mouse mice, tooth teeth, woman women"
)
_FORMS = {word: tuple(forms) for word, *forms in map(str.split, _IRREGULAR.split(", "))}


def irregular_forms(word: str) -> tuple[str, ...]:
    """Returns the other forms of a word in its plain form. One asks "when did we buy it?", and a note says "bought"."""
    return _FORMS.get(word, ())
