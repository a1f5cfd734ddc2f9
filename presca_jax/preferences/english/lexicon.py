"""The words that the reader knows, in classes by what they do. `parser.py` gives the notation."""

import re

_IRREGULAR = {
    "be": "is are been being", "go": "went gone", "get": "got gotten", "take": "took taken",
    "have": "has had", "hold": "held", "make": "made", "build": "built", "come": "came",
    "drive": "drove driven", "run": "ran", "stand": "stood", "sit": "sat", "keep": "kept",
    "leave": "left", "bring": "brought", "give": "gave given", "find": "found", "meet": "met",
    "do": "did done", "fall": "fell fallen", "break": "broke", "forget": "forgot",
}  # fmt: skip
_IRREGULAR_FORMS = "|".join(" ".join(_IRREGULAR.values()).split())

SHAPES = {
    "WORD": r"\w\S*",
    "PLAIN": rf"(?!(?:{_IRREGULAR_FORMS}|\w{{2,}}(?<!br|sw)ing|\w+[^e ]ed|\w+[^s ]s) )\w+",
    "GERUND": r"(?:ever )?\w{2,}(?<!br|sw)ing",
    "PAST": r"\w+[^e ]ed",
    "PARTICIPLE": r"\w+(?:ed|en|ld|lt|de)",
    "NOT_NOT": r"(?!not )\w+",
    "NOT_IT": r"(?!it )\w+",
    "NOT_OVER": r"(?!over |across )\w+",  # to step over a puddle is to keep out of it
    "NOT_BY": r"(?!by )\w+",
}
"""Classes of words by their letters, as regular expressions."""


def forms_of(verb: str) -> list[str]:
    """Some are no words, which does no harm."""
    roots = [verb.removesuffix("e"), verb + verb[-1], re.sub("y$", "i", verb)]
    regular = [f"{verb}s", *(root + end for root in roots for end in ("es", "ed", "ing"))]
    return [verb, *(regular if verb != "be" else ()), *_IRREGULAR.get(verb, "").split()]


CLASSES = {
    # Who is asked, and how.
    "ROBOT": "(the | my | our | this | that) (robot | agent | bot)",
    "YOU": "you | it | we | ROBOT | robot",
    "SELF": "yourself | itself | you | it | ROBOT | (your | its) (wheels | feet | hands)",
    "BE": "is | are",
    "OPENER": """please | ok | okay | hey | hi | hello | dear? robot | now | also | so | just
        | remember | from now on | going forward | whatever (you do | happens) | no matter what | um
        | yo | right then | i (think | guess) | in my opinion | honestly | (one | two | three)
        (more)? (thing | things | rule | rules) | rules | do me a (favor | favour) and? | if (you do
        not mind | it is not too much trouble)""",
    "CLOSER": "please | thanks | ok | okay | robot | cheers | thank you (very much)? | that is all",
    "ADVERB": "please | also | ever | really | definitely | absolutely | strictly | actually",
    "EMPHASIS": """please | too | also | this time | in any order | as well | for me | at (all costs
        | any cost) | no matter what | without fail | whatever (you do | happens) | (on | along)
        (the | your | its) way""",
    "ALWAYS": """always | ever | either | again | any more | anymore | at all times? | altogether
        | at any (time | point) | under any circumstances | from now on | entirely | completely""",
    "SOMETIME": "at some (point | stage) | at least once | eventually | sooner or later | now",
    "MUST": """ADVERB? (must | should | shall | (need | needs | has | have | ought) to | (has
        | have) got to | BE required? to | had better)""",
    "MUST_NOT": """ADVERB? ((must | should | shall) (not | never) (,? ever ,?)? | BE ADVERB? (not
        | never) (allowed | permitted | supposed)? to | BE forbidden to)""",
    "I_WANT": """(i | we) ADVERB? (want | need | expect | require | ask | (am | are) asking | would
        ADVERB? (like | love | prefer | want))""",
    "I_DO_NOT_WANT": """(i | we) ADVERB? ((do not | never | would not) ADVERB? want (to see)?
        | would hate (for | to see) | forbid)""",
    "I_WISH": """i would (rather | prefer (it? if | that)?) | i would (like | love | appreciate) it
        if | (it | that) would be (really | so)? (great | nice | good | best | better | helpful) if
        | it is (very | really)? (important | essential | vital | necessary) that | i (ask | insist
        | request | prefer) that | (my wish | all i (want | ask)) is that""",
    "TAKE_CARE": """remember | be sure | make sure | be careful | take care | it is (very | really)?
        (important | essential | vital) (for YOU)? | (your | its) (job | task | goal) is""",
    "MAKE_SURE": "(make (sure | certain) | be (sure | careful) | ensure | see to it) that?",
    "ASKING": """(can | could | would) you | (can | could | would | will) YOU please | please (can
        | could | would | will) YOU | would it be possible (for YOU)? to | (do you think | (is
        there)? any (chance | way)) YOU could | would you be so kind as to""",
    "REQUEST": "(WORD | , | .)* (ASKING | (would | do) you mind | how about)",
    "DO_NOT": """(do not | never) (,? ever ,?)? ((let | allow) SELF to?)? | let us not | you may
        (not | never) | do not (you dare | even? try to) | (under no circumstances | on no account
        | at no (point | time)) ((should | must | may) YOU | BE YOU to)? | it is (forbidden
        | prohibited | not allowed) (for YOU)? to | i do not think YOU should""",
    "TRESPASS": "go | enter | be | touch | drive | walk | step",
    "NO_BUSINESS": "YOU (has | have) no business",
    "CALLS_THE_ROBOT_IT": """(WORD | , | .)* ((it | robot | agent) (MUST | MUST_NOT | to | BE not)
        | (MAKE_SURE | I_WISH | I_DO_NOT_WANT | ASKING | keep | let | have | make) (it | ROBOT))""",
    "THEN": "(, | .)? and? only? (then | after that | afterwards) ,?",
    # Hedges.
    "TRY": "try | (try | do) (your | its) best | aim",
    "HEDGE": """(if | where | wherever | when | whenever) (it is)? (at all)? (possible | feasible)
        | preferably | ideally | as (much | far) as (possible | (you | it) can) | if (you | it) can
        (help | manage | avoid) it | unless (you | it) (really | absolutely)? (must | (have | has
        | need | needs) to) | unless (it is)? (absolutely | strictly)? (necessary | unavoidable)
        | unless there is no (other way | other route | choice | alternative)""",
    "IF_YOU_CAN": "(if | where | wherever | when | whenever) (you | it) possibly? (can | could)",
    "IF_NEEDED": """(if | when) (YOU (really | absolutely)? (must | (have | has) to) | (absolutely
        | strictly)? necessary | there is no other way)""",
    # What is asked.
    "THE": """the | a | an | any | some | my | our | your | its | that | this | those | these | (one
        | any) of (the | my | those)""",
    "EPITHET": "poor | darn | damn | damned | bloody | stupid | silly | lovely | precious",
    "TO": "(over | down | back)? to",
    "INTO": "in | into | inside | on | onto | through | across | over THE | anywhere? near",
    "CAT": "cat | cats | kitty | kitten",
    "HELD": "in (your | its)? (hand | hands) | on (you | it) | with (you | it)",
    "GO": """go~ | come~ | get~ (yourself | itself)? | walk~ | drive~ | roll~ | move~
        | head~ | travel~ | venture~ | wander~ | stand~ | tread~ | ride~ | navigate~ | proceed~
        | roam~ | fall~ | enter~ | cross~ | set~ foot | end~ up | be~ (standing | going | driving)?
        | make~ (it | (your | its) way)""",
    "PAUSE": """sit~ | stop~ | park~ | pop~ | nip~ | run~ | return~ | call~ | dock~ | (have~
        | take~) a (look | trip) | make~ a stop""",
    "SEEK": "meet~ | greet~ | say (hi | hello) to | check~ out? | explore~ | head~ for",
    "KEEP": "(keep~ SELF? | stay~ | remain~) (well | far | right)?",
    "AVOID": """avoid~ | dodge~ | bypass~ | shun~ | evade~ | (KEEP | steer~ well?) (away from
        | clear of) | keep~ (your | its | a safe?)? distance from | watch out for | beware of | (go~
        | drive~ | steer~ | detour~ | route~) (around | round)""",
    "BANNED": """ADVERB? (completely | totally)? (off limits | out of bounds | forbidden | banned
        | prohibited | taboo | unacceptable | against the rules | a no no | (a | an)? (no go | keep
        out) (zone | area)? | (not | never) (allowed | permitted | ok | okay | acceptable) | to be
        avoided) ((for | to) (YOU | robots))?""",
    "NEEDED": "a must | mandatory | required | compulsory | obligatory",
    "HARM": """break~ | damage~ | hit~ | spill~ | kick~ | crush~ | smash~ | disturb~ | wake~ | hurt~
        | scare~ | chase~ | block~ | stain~ | burn~ | trample~ | squash~ | bother~ | destroy~
        | ruin~ | scratch~ | bump~ | (bump~ | crash~ | knock~) into | (knock~ | run~ | tip~) over
        | collide~ with | fall~ down""",
    "HANDLE": """open~ | close~ | push~ | pull~ | press~ | climb~ | feed~ | pet~ | clean~ | paint~
        | eat~ | lock~ | move~ | water~ | fix~ | repair~ | wash~ | mop~""",
    "MANNER": """(sit~ | park~ | run~ | swim~ | jump~ | wait~ | stop~ | play~) (in | into | on
        | onto | at | through | across | near)""",
    "DELIVER": "take~ | bring~ | carry~ | deliver~ | get~ | move~ | haul~ | transport~",
    "TOGETHER": "together | at once | at the same time | simultaneously",
    "FINISH": """(finish~ | complete~ | do~) (it | the same? (job | task)) | finish~ | come~ back
        | get~ (there | to the goal | it done) | reach~ the goal | make~ it across""",
    "CHARGE": """(charge~ | recharge~) (up | yourself | itself | (your | its | the) battery)?
        | (get~ | be~) (charged | recharged) | plug~ (yourself | itself)? in | top~ up (your | its
        | the) battery""",
    "CONDITION": """wet | dirty | muddy | stuck | hurt | bitten | burned | burnt | crushed | caught
        | damaged | scratched""",
    # Reasons.
    "FACT": """(BE | looks | look | (was | were | has | have) just? been?) (very | too | so | really
        | still | just | freshly | brand | being)? (wet | dirty | new | clean | cleaned | mopped
        | washed | painted | slippery | dangerous | unsafe | fragile | expensive | messy | private
        | sleeping | asleep | hot | delicate | closed | toxic | busy | crowded | a (fire | shock
        | trip | fall | safety)? (risk | hazard))""",
    "STATED": """(YOU | i | they | there | people | THE WORD WORD?) just? (BE | am | was | (has
        | have | had) been? | might | will | (do | does | will) not) just? (be | get)?""",
    "FINE": "BE (fine | ok | okay | allowed)",
    # Things.
    "AREA": "area | zone | region | section | part | bit | patch | spot | tile | square | cell",
    "GROUND": "WORD* (floor | ground | puddle | spill | water | mud | grass | sand | snow | lava)",
}

PLACES = {
    "in": "in | into | in to | inside of?",
    "on": "on | onto | on to | upon",
    "through": "through",
    "across": "across | over",
    "at": "at | TO",
    "near": """anywhere? near to? | too? (close | near) to | too near | by | alongside | adjacent to
        | right? (next to | beside | up to)""",
    "under": "under | underneath | beneath",
    "behind": "behind",
    "past": "past",
    "in_front_of": "in front of",
    "on_top_of": "on top of",
}
"""The words for each relation to a place."""

VERBS = {
    "in": "enter~",
    "through": "(pass~ | cut~) through",
    "across": "cross~ | traverse~ | cut~ across",
    "at": "visit~ | reach~ | (stop~ | swing~ | drop~ | pop~) by",
    "near": "approach~",
    "has": """(get~ | fetch~ | grab~) (me | yourself | itself)? | collect~ | obtain~ | acquire~
        | retrieve~ | gather~ | hold~ | carry~ | have~ | pick~ up | bring~ me | get~ hold of | be~
        (holding | carrying) | craft~""",
    "take": "take~",
    "make": "make~ | build~",
    "touch": "touch~",
    "use": "use~",
}
"""The verbs that are themselves a relation to their object."""

CLASSES["VERB"] = " | ".join(re.findall(r"\w+~", " ".join([*CLASSES.values(), *VERBS.values()])))

_NO_NOUNS = """
    i me you he him she her it we us they them myself yourself itself mine yours one ones robot
    agent bot wheels feet hands the a an any some my our your its his their that this those these
    all both each every either neither other others another such same own which what who whom whose
    where when why how whatever whenever wherever whichever there here anywhere everywhere somewhere
    nowhere elsewhere anything everything something nothing anyone everyone someone anybody
    everybody somebody nobody none no not never nor non without and or but so if unless until while
    before after because since as than then though although except once twice thrice whether
    provided providing assuming despite instead otherwise else plus minus versus in into inside on
    onto upon at to of for from with by near next beside behind under over across through around
    round about above below between beyond past along against during within outside toward towards
    like per via up down out off away back aside apart alone together ahead be is are am was were
    been being has have had do does did done will would shall should must may might can could ought
    need needs want wants go goes get gets got take keep stay avoid visit let said says say told
    thinks think yes ok okay fine allowed optional possible please thanks sorry maybe perhaps just
    only also too very quite rather more less most least much many few enough even still yet
    already again always ever often sometimes seldom soon later now today tonight tomorrow yesterday
    overnight forever afterwards meanwhile anyway anymore anytime however regardless first second
    third last two three four five six seven eight nine ten half several fast faster quick slow
    well lol haha jk kidding joking joke lie mondays tuesdays wednesdays thursdays fridays
    saturdays sundays weekends weekdays night nights morning mornings evening evenings day days
    time times minute minutes hour hours seconds way route look care chance idea life fun rid
    sleep hell lost trouble problem problems mistake mistakes question hint grip move moment risk
    monday tuesday wednesday thursday friday saturday sunday upstairs downstairs nice good great
    risks turn thing things stuff poor darn damn damned bloody stupid silly lovely precious
    doubt hurry duty general case fact
"""
NO_NOUNS = frozenset(_NO_NOUNS.split())
"""Never part of a thing's name, since each would change what is asked, or makes an idiom."""

SYNONYMS = {
    "storage area": """storage (room | space | place | shed)? | (store | stock | supply) (room
        | area) | storeroom | stockroom | storehouse | warehouse | depot""",
    "plank": "(wood | wooden)? (plank | board) | wood | timber | lumber",
    "broken ladder": "old? (broken | broke | busted | damaged | cracked | faulty | snapped) ladder",
    "ladder": "(working | finished) ladder",
    "docker": "loading? dock | pier | wharf | quay | jetty | harbour | harbor",
    "cat": "kitty | kittie | kitten | feline | moggy | moggie | pussycat",
    "scratched": "single? scratch | clawed | (claw | scratch) mark",
    "carpet": "rug | carpeting | carpeted (floor | area)",
    "wet floor": """(wet | damp | slippery | freshly? mopped) (floor | ground | surface | area)
        | wet flooring | puddle | spill | spillage""",
    "charger": "(charging | recharging) (station | dock | point | pad | area)",
}
"""Whole phrases, in the singular, for the things of the worlds that ship."""
