"""The reasons that may stand beside a request, and are set aside.

A reason is a short statement with no word that could limit, retract, report or add a request.
Unless "because" or "so" marks it, it must also name a trouble, for a request to avoid, or a merit,
for a request to do: "go on the carpet, it is brand new" is sarcasm. A request with a number in it
is taken at its word.
"""

from collections.abc import Callable
from typing import NamedTuple

from presca_jax.preferences.english import drafts as d
from presca_jax.preferences.english.drafts import Drafts
from presca_jax.preferences.english.mentions import Mention, Words
from presca_jax.preferences.english.parser import Rule, matches
from presca_jax.preferences.english.spelling import is_english

_WARNING = """dangerous | unsafe | toxic | deadly | lethal | hazardous | risky | poisonous | risk
    | hazard | trap | danger | bad"""
_TROUBLE = """wet | damp | soaked | soaking | drying | dirty | filthy | muddy | dusty | sticky
    | greasy | messy | a mess | gross | nasty | disgusting | smelly | creepy | scary | dark | new
    | clean | cleaned | mopped | washed | painted | polished | waxed | shampooed | vacuumed | seeded
    | planted | slippery | slippy | slick | icy | fragile | delicate | expensive | antique | rented
    | a rental | an heirloom | valuable | private | reserved | booked | occupied | in use | locked
    | closed | busy | crowded | cluttered | full | cramped | narrow | steep | deep | thick | heavy
    | sharp | hot | loud | noisy | broken | faulty | rotten | rusty | wobbly | unstable | flimsy
    | junk | rubbish | trash | useless | sleeping | asleep | napping | resting | eating | working
    | studying | sick | ill | old | elderly | allergic | shy | nervous | anxious | skittish | scared
    | afraid | frightened | terrified | startled | stressed | upset | angry | mad | grumpy | mean
    | vicious | aggressive | feral | evil | stuck | tangled | hurt | damaged | ruined | electrocuted
    | fried | infected | costly | precious | zapped | shocked | waste | yucky | weird | spooky
    | thin | weak | cracked | soft | soggy | boggy | rough | bumpy | uneven | loose | freezing
    | cold | radioactive | contaminated | electrified | live | flooded | restricted | protected
    | sterile | horrible | awful | territorial | bitey | long | big | small | for (THE | staff
    | guests | people) | low on"""
_HARM = """rust~ | slip~ | skid~ | slide~ | trip~ | fall~ | crash~ | sink~ | drown~ | die~ | melt~
    | burn~ | spark~ | leak~ | short~ (out | circuit)? | break~ | snap~ | collapse~ | jam~ | clog~
    | snag~ | shed~ | stink~ | smell~ | bite~ | hiss~ | scratch~ | attack~ | panic~ | freak~ out
    | crack~ | kill~ | explode~ | sting~ | flip~ | tip~ | overheat~ | corrode~ | drain~ | waste~
    | wear~ out | hurt~ | ruin~ | damage~ | wreck~ | stain~ | tear~ | scare~ | frighten~ | startle~
    | upset~ | annoy~ | disturb~ | wake~ | drop~ | spill~ | mop~ | cleaned | washed | painted
    | polished | waxed | shampooed | vacuumed | cost~ a (fortune | lot) | (leave~ | track~) (marks
    | tracks | streaks | mud | dirt | water) | make~ a mess | (has | have) (allergies | fleas
    | claws | asthma | a temper) | belong~ to | booked | fur | allergies | tracks | marks"""
_LACK = """not (safe | waterproof | friendly | yours | ours | dry | stable | swim | mix | like
    | hold | afford | trust | cheap | built | made | designed | rated | insured | support | take
    | survive | handle | cope | fit | see | get | breathe | float | pretty | pleasant)"""
_MERIT = """lonely | friendly | cute | sweet | adorable | soft | quieter | safer | faster | quicker
    | shorter | easier | useful | handy | needed | important | necessary | need~ (it | them | one
    | a charge | GERUND) | purr~ | attention | company | favourite | favorite | test~ | (battery
    | batterys | batteries | power) WORD? WORD? (low | flat | dying | dead | empty) | (low on | out
    of) (battery | power | charge)"""
_CHARGED = """no | not | never | nobody | none | nothing | neither | nor | without | if | unless
    | when | whenever | while | until | before | after | once | then | but | except | though
    | although | however | only | otherwise | or | instead | rather | also | else | so | anyway
    | anymore | longer | sometimes | maybe | perhaps | whether | provided | assuming | must | should
    | shall | ought | may | please | let (it | me | us | them) | want~ | wish~ | prefer~ | love~
    | enjoy~ | suppose~ | imagine~ | pretend~ | (need~ | have~ | used | got) to | need~ (YOU | THE
    WORD) to | AVOID | stay~ | keep~ (off | out | away) | visit~ | skip~ | forget~ | ignore~
    | BANNED | NEEDED | fine | ok | okay | allowed | optional | welcome | free | gone | over END
    | say~ | said | tell~ | told | ask~ | think~ | thought | reckon~ | claim~ | insist~ | shout~
    | warn~ | yell~ | scream~ | write~ | wrote | read~ | heard | according | meant | mind | kid END
    | kidding | joke~ | jk | lol | haha | lie~ | lying | prank | sarcasm | sarcastic | wrong | false
    | true | mistake | cancel~ | rule~ | order~ | request~ | instruction~ | command~ | demand~
    | ban~ | idea~ | advice | plan~ | message | sentence | statement | opposite | reverse
    | restriction~ | sign | policy | following | example | mondays | tuesdays | wednesdays
    | thursdays | fridays | saturdays | sundays | weekends | weekdays | tomorrow | as well | hardly
    | barely | less | far from | stopped | change~ | dream~ | tongue | news | requirement | choice
    | (you | we) (can | could) | and (i | we | you | it) | it back | point~ | penalty~ | reward~
    | STEPS | times | METRES | possible | (that | this) END"""
_AN_ORDER = "NO_AUXILIARY (ORDERING THE | go | charge | recharge)"
_DOUBT = f"{_WARNING} | {_HARM} | wet | new | clean | broken | like a"
_OF_THE_TALK = "(i | that | this | it (is | was) | its | you (are | have) | just) WORD*"
"""Such a statement may be about the request itself, so it needs a listed trouble or merit."""
_RELIEF = """dry | safe | harmless | gone | fixed | lifted | cleared | now | ago | used | most
    | usually | mostly | normally | during | (in | at) (winter | summer | night)"""
_SUPPORT = f"{_TROUBLE} | {_HARM} | {_MERIT}"
_SPARING = "(save | protect | prevent | spare | conserve | preserve | be safe)"
_FINITE = """BE | am | was | were | has | have | had | will | might | could | would | can | do
    | does | just | PAST | THIRD_PERSON | VERB | look | seem | need | hate | tend | lost"""
_SUBJECT = f"""(i (am | just | have | will | need | can | do | PAST) | we | you | it | they | he
    | she | there | someone | somebody | people | its | your | just | that (is (how | where | THE)
    | would | will) | THE NOUN | (everyone | everything | things) | NOUN (and? NOUN)? ({_FINITE}
    | {_TROUBLE})) WORD+ | NOUN NOUN? ({_TROUBLE}) | just PAST"""


Change = Callable[[Drafts], Drafts | None]


class Reason(NamedTuple):
    words: Words
    supports: frozenset[str]
    is_tied: bool = False
    """Whether it is surely a reason. If not, a concept that it names may be a second request."""
    topic: Words = ()
    """What a pronoun in the request stands for."""


def applied(reason: Reason) -> Change:
    def change(drafts: Drafts) -> Drafts | None:
        is_exact = all(any(m.amount for m in each.modifiers) for each in drafts)
        if not is_exact and not any(d.all_are(force, drafts) for force in reason.supports):
            return None
        if any(each.force == "forbid" and each.negated_force for each in drafts):
            return None  # "skip the charger, you will die" is a warning
        named = (d.about(reason.topic, each) for each in drafts)
        words = () if reason.is_tied else (".", *reason.words)
        return tuple(each._replace(remarks=each.remarks + words) for each in named)

    return change


def _has(pattern: str, words: Words) -> bool:
    return matches(f"(WORD | .)* ({pattern}) (WORD | .)*", (*words, "."))


def _reason(words: Words, *, is_marked: bool = False, is_apart: bool = True) -> Reason | None:
    """`is_apart` says that a comma or a full stop parts it from the request."""
    text = " ".join(words).replace("only just", "just")
    is_lack = _has(_LACK, words) and words.count("not") == 1
    checked = tuple(each for each in text.split() if not (is_lack and each == "not"))
    if _has(f"{_CHARGED} | {_AN_ORDER}", checked) or not matches(_SUBJECT, checked):
        return None
    if matches("THE NOUN NOUN? and THE? NOUN NOUN? | ANY_ONE", words):
        return None  # that goes on with the request
    if not all(map(is_english, words)):
        return None  # a slip may hide such a word
    if not is_marked and matches(f"THE? NOUN WORD* ({_WARNING}) WORD*", words):
        return None  # that thing is to be avoided too
    if (
        not is_marked
        and matches("WORD+ (PAST | and WORD | barks | mutters | growls | warns | snaps)", words)
        and not _has(_SUPPORT, words[-1:])
    ):
        return None  # as in "he muttered"
    predicate = words[2 if matches("THE", words[:1]) else 0 :]
    troubles = f"{_WARNING} | {_TROUBLE} | {_HARM}"
    is_of_the_world = is_apart and not matches(_OF_THE_TALK, words) and not _has(_RELIEF, words)
    is_trouble = is_lack or is_of_the_world or _has(troubles, predicate)
    is_merit = _has(_MERIT, words) or (is_of_the_world and not _has(troubles, predicate))
    fits = {"forbid": is_trouble or is_marked, "require": is_merit and not _has(_DOUBT, words)}
    is_tied = is_marked or _has("it | they | them | in there", words)
    return Reason(words, frozenset(force for force in fits if fits[force]), is_tied)


def _about(topic: Mention, words: Words) -> Reason | None:
    """A statement about one thing alone, ahead of a request to avoid that thing, is its reason."""
    reason = _reason(("it", *words), is_marked=True)
    is_alone = matches(f"NOT_THE* ({_WARNING} | {_SUPPORT} | for WORD+)", words) or matches(
        "BE DEGREE? a? NOUN NOUN? (and NOUN)? today?", words
    )
    if not reason or not topic.thing or not is_alone:
        return None
    return reason._replace(words=words, is_tied=False, topic=topic.thing)


def _leading(reason: Reason, drafts: Drafts) -> Drafts | None:
    is_about_it = not reason.topic or next(d.mentions_in(drafts[0].phrase)).thing in (
        (),
        reason.topic,
    )
    return applied(reason)(drafts) if is_about_it else None


def _purpose(*forces: str) -> Callable[[Words], Change | None]:
    return lambda words: (
        None if _has(_CHARGED, words) else applied(Reason(words, frozenset(forces)))
    )


RULES: dict[str, list[Rule]] = {
    "reason": [("(i am (worried | afraid) | i worry)? [WORD WORD+]", _reason)],
    "run_on": [("[WORD WORD+]", lambda words: _reason(words, is_apart=False))],
    "cause": [("[WORD WORD+]", lambda words: _reason(words, is_marked=True))],
    "topic": [
        (f"<thing> [({_FINITE} | {_TROUBLE} | {_HARM} | a) WORD*]", _about),
        ("(i | we | someone | THE NOUN) (have | has)? just? had <thing> [PAST]", _about),
        ("(i | we | someone | THE NOUN) (have | has)? just? [mopped | cleaned | washed] <thing>",
         lambda words, thing: _about(thing, words)),
    ],
    "aside": [
        ("(because | since | so that?) <cause> &END", applied),
        ("(or else? | otherwise) <reason> &END", applied),
        ("as <run_on> &END", applied),
        ("&RUN_ON <run_on> &END", applied),
        ("so that? (you | it | we | they) (do | does | will) not"
         f" [(get | be)? ({_TROUBLE} | {_HARM}) NO_LINK*] &END",
         _purpose("forbid", "require")),
        (f"(so as | in order)? to [{_SPARING} NO_LINK*] &END", _purpose("forbid", "require")),
        ("(i | we) (do not want to | can not (afford | spare | risk)) [NO_LINK+] otherwise? &END",
         _purpose("forbid")),
        ("so that? (i | we) can (test | log | see | hear | check | measure | use | record)"
         " [NOT_YOU*]", _purpose("require")),
    ],
    "explained": [
        (f"(so as | in order)? to [{_SPARING} NO_LINK*] , <request>",
         lambda words, order: (change := _purpose("forbid", "require")(words)) and change(order)),
        # In "the dog is muddy, keep it off the carpet", "it" is not the robot.
        ("<reason> (, | .) &NO_IT_AHEAD <request>", _leading),
        ("&it <cause> (, | .)? so <request>", _leading),
        ("<topic> (, | .)? so? <request>", _leading),
        ("<cause> (, | .)? so &NO_IT_AHEAD <request>", _leading),
        ("(because | since) <cause> , &NO_IT_AHEAD <request>", _leading),
    ],
}  # fmt: skip
