"""The words that the reader knows, by what they do in a wish."""

import re


def inflections(word: str) -> set[str]:
    """Regular forms, and some that are no words, which do no harm."""
    roots = {word, word.removesuffix("e"), word + word[-1], re.sub("y$", "i", word)}
    return {word, word + "s"} | {root + end for root in roots for end in ("es", "ed", "ing")}


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _verbs(text: str) -> frozenset[str]:
    return frozenset(form for word in text.split() for form in inflections(word))


NEGATORS = _words("not no never neither nor without nothing nobody none nowhere zero minus")
AVOIDING = _verbs(
    """avoid shun dodge bypass evade refrain abstain ban forbid prohibit deny disallow prevent hate
    dislike detest despise loathe exclude circumvent sidestep resist refuse stop quit cease beware
    spare protect blacklist restrict veto"""
) | _words("forbidden taboo unacceptable illegal unvisited untouched")
OMITTING = _verbs("forget fail miss skip omit neglect ignore") | _words("forgot")
"""Alone they mean to avoid. Negated, they make a demand."""
TAKING = _verbs(
    """get grab take pick fetch collect obtain acquire hold carry haul have own possess craft build
    make gather retrieve use handle secure loot find snag lift mend repair fix equip bag nab"""
) | _words("got gotten took taken held has had made built found possession acquisition")
GOING = _verbs(
    """go come visit enter reach approach cross drive roll walk run step move head pass travel ride
    traverse venture wander roam swing pop call check look see meet greet touch hit stand sit be
    arrive bring deliver send put place return end finish park explore tag try find search pet
    cuddle hug wait spend hang chill sidle set cut proceed navigate report show say give do pay
    tread trample play lie rest access inspect include land hop nip duck scoot zip cruise stroll top
    start begin complete transport stroke befriend snuggle contain wipe watch help cover happen dip
    splash route wheel turn work keep stay"""
) | _words("went gone came been drove driven ran met brought sent stood sat did done entry trip")
WANTING = _verbs("want need like love wish prefer hope expect require ensure remember insist") | (
    _words(
        """must should shall ought please mandatory necessary obligatory essential compulsory goal
        job task mission objective priority requirement requirements deserves important
        vital crucial"""
    )
)
PLACES = _words(
    "in into inside on onto upon over across through at to near beside by next close toward "
    "towards within under behind adjacent alongside against"
)
DETERMINERS = _words("the a an any my your his her our their its that this those these some every")
PRONOUNS = _words("it them there her him one ones that those these they both")
SUBJECTS = _words("i you we he she it they robot bot agent unit machine guy buddy us me him")
BEING = _words("is are was were am has had will would does did gets makes means looks seems")
FILLERS = _words(
    """just also too so well really very ever always even still yet now today again ok okay oh um uh
    aww ah hmm wow yeah yep alright anyway actually however altogether opinion hey hi hello yo dear
    lol bro mate pal dude bestie omg ew ugh thanks thank sorry right yes all way ways anywhere
    somewhere anything something up down out off back along of for from with as about can could
    might may let do maybe perhaps simply little bit lot good great nice best sure first second
    third last later next then only rather quite much more own self itself yourself himself herself
    here what whatever which who how where why point time stuff thing things thingy hand hands wheel
    wheels foot feet part parts spot spots bits patch patches side area areas zone zones section
    sections place places tile tiles square squares piece kind sort and or but if before after until
    while when once one ones both there them they their everyone course cost costs period ahead
    straight def quick ready together same other else new old someone somebody than some marks mark
    state near whole entire end rule rules anymore either least able"""
)
GENERIC = _words("area areas zone floor floors flooring room space ground station surface")
"""Too common to tell one concept from another."""
KNOWN = (
    NEGATORS | AVOIDING | OMITTING | TAKING | GOING | WANTING | PLACES | DETERMINERS | SUBJECTS
) | (BEING | FILLERS | PRONOUNS)

SYNONYMS = {
    "storage": "store storeroom storehouse stock stockroom warehouse depot supply stores",
    "plank": "wood wooden board timber lumber",
    "broken": "broke busted damaged cracked defective faulty snapped wrecked smashed dodgy bust",
    "docker": "dock pier wharf quay jetty harbour harbor dockside deliver delivery",
    "cat": "kitty kitten feline moggy moggie tabby pussycat puss kitteh",
    "scratched": "scratch scratching claw swipe maul swat",
    "carpet": "rug carpeting",
    "wet": "damp puddle spill spillage water slippery mopped soaked",
    "charger": "charge recharge recharger plug battery",
}
"""For the concepts of the worlds that ship. A language model finds those of others."""

SHORTHAND = {
    "u": "you", "ya": "you", "ot": "to", "soo": "so", "ur": "your", "yer": "your", "r": "are",
    "n": "and", "w": "with", "b4": "before", "fore": "before", "til": "until", "till": "until",
    "whilst": "while", "pls": "please", "plz": "please", "kindly": "please", "thx": "thanks",
    "ty": "thanks", "thru": "through", "gotta": "must", "hafta": "must", "wanna": "want to",
    "outta": "out of", "gonna": "will", "cannot": "can not", "cant": "can not", "wont": "will not",
    "aint": "is not", "dnt": "do not", "donot": "do not", "nope": "no", "nah": "no", "im": "i am",
    "ive": "i have", "id": "i would", "youve": "you have", "uve": "you have", "youre": "you are",
    "hes": "he is", "lets": "let us", "thats": "that is", "theyre": "they are", "youll": "you will",
    "k": "ok", "cuz": "because", "cos": "because", "coz": "because", "bc": "because",
    "nvr": "never", "aloud": "allowed", "theres": "there is", "itll": "it will", "shes": "she is",
    "1st": "first", "2nd": "second", "w/o": "without", "&": "and", "+": "and", "->": "to",
    "→": "to", "em": "them", "=": "is", "2": "to", "4": "for", "teh": "the", "shant": "shall not",
}  # fmt: skip
