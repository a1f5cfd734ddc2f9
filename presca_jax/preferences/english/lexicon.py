"""The words that the reader knows, in classes by what they do. `parser.py` gives the notation."""

import re

from presca_jax.preferences.english.mentions import NO_NOUNS

IRREGULAR = {
    "be": "is are been being", "go": "went gone", "get": "got gotten", "take": "took taken",
    "have": "has had", "hold": "held", "make": "made", "build": "built", "come": "came",
    "drive": "drove driven", "run": "ran", "stand": "stood", "sit": "sat", "keep": "kept",
    "leave": "left", "bring": "brought", "give": "gave given", "find": "found", "meet": "met",
    "do": "did done", "fall": "fell fallen", "break": "broke broken",
    "forget": "forgot", "wear": "wore worn", "fly": "flew flown", "swim": "swam swum",
    "lose": "lost", "pay": "paid", "spend": "spent", "see": "saw seen", "catch": "caught",
    "eat": "ate eaten", "ride": "rode ridden", "bite": "bitten", "become": "became",
    "shoot": "shot", "sink": "sank sunk", "freeze": "froze frozen", "light": "lit",
    "throw": "threw thrown", "spin": "spun", "hide": "hid hidden",
}  # fmt: skip
_IRREGULAR_FORMS = "|".join(" ".join(IRREGULAR.values()).split())

SHAPES = {
    "WORD": r"\w\S*",
    "NOUN": rf"(?!(?:{'|'.join(sorted(NO_NOUNS))}) )\w+",
    "PLAIN": rf"(?!(?:{_IRREGULAR_FORMS}|\w{{2,}}(?<!br|sw)ing|\w+[^e ]ed|\w+[^su ]s) )\w+",
    "DIGITS": r"[0-9]{1,9}(?:\.[0-9]{1,9})?",
    "NTH": r"[0-9]{1,9}(?:st|nd|rd|th)",
    "GERUND": r"(?:ever )?\w{2,}(?<!br|sw)ing",
    "PAST": r"\w+[^e ]ed",
    "PARTICIPLE": r"\w+(?:ed|en|ld|lt|de|rn|wn|ght)",
    "NOT_NOT": r"(?!not )\w+",
    "NOT_OVER": r"(?!over |across )\w+",  # to step over a puddle is to keep out of it
    "NOT_AND": r"(?!and )\S+",
    "NO_CORRECTION": r"(?!(?:sorry|oh|uh|um|hm|ugh|excuse|honestly|seriously|look|i think) )\S+",
    "NOT_BY": r"(?!by )\w+",
    "NO_IT_AHEAD": r"(?!(?:\S+ )*it )\w+",
    "NOT_THE": r"(?!the |my |our )\w+",
    "NOT_YOU": r"(?!you )\w+",
    "NO_AUXILIARY": r"(?!(?:will|might|could|would|can|to|they|it|just) )\w+",
}
"""Classes of words by their letters, as regular expressions."""


def forms_of(verb: str) -> list[str]:
    """Some are no words, which does no harm."""
    roots = [verb.removesuffix("e"), verb + verb[-1], re.sub("y$", "i", verb)]
    regular = [f"{verb}s", *(root + end for root in roots for end in ("es", "ed", "ing"))]
    return [verb, *(regular if verb != "be" else ()), *IRREGULAR.get(verb, "").split()]


CLASSES = {
    # Who is asked, and how.
    "ROBOT": "(the | my | our | this | that) little? (robot | agent | bot | unit | rover | roomba)",
    "BODY": """little? (car | vehicle | drone | lander | cart | ship | boat | truck | taxi | plane
        | forklift | craft | spacecraft | rocket | arm | player | character | walker | vacuum
        | mower | tractor | submarine | sub | quadcopter | bike | kart | avatar | hopper | cheetah
        | ant)""",
    "YOU": "you | it | we | ROBOT | robot | agent",
    "SELF": "yourself | itself | you | it | ROBOT | (your | its) (wheels | feet | hands)",
    "BE": "is | are",
    "VOCATIVE": """dear? robot | little (guy | robot | buddy) | dear | buddy | bud | mate | pal
        | bro | dude | man | bestie | friend | mister | sweetie | honey | darling | team | folks
        | guys""",
    "HEADING": """(the | your | my | a | one | just a)? (new | main | only | hard | simple | quick
        | side | house | important | friendly | golden | odd | small | big | first | second)? (rule
        | goal | objective | instruction | request | wish | preference | constraint | requirement
        | reminder | note | priority | thing) (for (you | me) | today)? | to do | todo | (the
        | your)? (main | side)? (task | job | quest | mission)""",
    "OPENER": """VOCATIVE | HEADING | (hi | hey | hello) (there | all) | good morning | oh | ew | aw
        | aww | omg | no excuses | do not be shy | requirements | safety requirement | ugh | uh | hm
        | alright | look | listen up? | careful | be careful | watch out | important | attention
        | warning | seriously | basically | by the way | btw | fyi | quick one | heads up | sorry
        (to (be a pain | bother you))? (,? but)? | excuse me | for (safety | the demo | the love of
        god) | for (goodness | gods | heavens) sake | this time | in any order | (remember | note
        | HEADING is?) that | (HEADING | what i want) (is | would be) | please | ok | okay | hey
        | hi | hello | now | also | so | just | remember | from now on | going forward | whatever
        (you do | happens) | no matter what | um | yo | right then | i (think | guess) | in my
        opinion | honestly | (one | two | three) (more)? (thing | things | rule | rules) | rules
        | do me a (favor | favour) and? | if (you do not mind | it is not too much trouble)""",
    "CLOSER": """please | ok | okay | VOCATIVE | cheers | many? thanks (a lot | so much)? | thank
        you ((very | so) much)? | that is (all (i (ask | want))? | the rule | an order | final)
        | period | full stop | no (exceptions | excuses) | i mean it | tbh | and thank you | if
        (that is (ok | okay | alright) | you (do not mind | would | please)) | (would | will) you
        | thanks in advance | (i would | much) appreciate~ it? | (it | that) is important""",
    "ALREADY": """already | still | also | currently | actually | yet | first | ever | finally
        | both""",
    "DEGREE": "too | very | really | fully | completely | perfectly | nice and | overly | so",
    "ADVERB": """please | simply | also | ever | really | definitely | absolutely | strictly
        | totally | seriously | honestly | much | specifically""",
    "EMPHASIS": """please | too | also | either | this time | in any order | as well | for me | at
        (all costs | any cost) | no matter what | without fail | whatever (you do | happens) | under
        any circumstances | for any reason | (in (either | whatever) | any) order (is fine)? | (the?
        order does not | does not) matter | (either | any) (one | of them)? (will do | is (fine | ok
        | okay) | works) | whichever (one)? (YOU (like | prefer | want) | is (closer | nearer
        | easier)) | your choice | i do not care how | (on | along) (the | your | its) way""",
    "ALWAYS": """always | at all times | at (every | each) (point | step | moment) | from (now
        | then | there) on | throughout | permanently | for good | forever | from (start
        | beginning) to (finish | end) | every step of the way""",
    "EVER": """ever | ever? again | any more | anymore | at all time? | altogether | entirely
        | completely | at any (time | point | step | moment) | not? even (once | for a (moment
        | second | step))""",
    "CONSTANTLY": """all the (time | way) | constantly | continuously | (for | during | throughout)?
        the (whole | entire | rest of the) (time | run | way | trip | episode | journey | game
        | flight | drive | race | mission | task)""",
    "SOMETIME": """at some (point | stage) | at least (once | one time) | eventually | sooner or
        later | real quick | now | sometime | some time | by the end | before (YOU (finish~ | BE
        (done | finished)) | finishing | the (end | (episode | run | game) (ends | is over))) | at
        some (point | stage) (during | in) the (run | episode)""",
    "MUST": """ADVERB? ((must | should) (to | probably)? | shall | (need | needs | has | have
        | ought) to | (has | have) got to | BE (required | expected | supposed)? to | had
        better)""",
    "MUST_NOT": """ADVERB? ((must | should | shall) (not | never) (,? ever ,? | to)? | may (not
        | never) | (BE | its) ADVERB? (not | never) (allowed | permitted | supposed | meant)? to
        | BE forbidden to | ought not to | had better not)""",
    "MAY": "may | can | BE (allowed | permitted | free | welcome) to",
    "I_WANT": """(i | we) ADVERB? (should like | want | need | expect | require | ask | (am | are)
        asking | would ADVERB? (like | love | prefer | want | tell | ask) | do want) (to (see
        | watch))?""",
    "I_DO_NOT_WANT": """(i | we) ADVERB? ((do not | never | would not) ADVERB? want (to see)?
        | would hate (for | to see) | forbid | (can | will) not (have | allow) | no want | do not
        (allow | permit)) | the last thing (i | we) (want | need) is for?""",
    "I_WISH": """i would also? (rather | prefer (it? if | that)?) | i would (like | love
        | appreciate) it if | (it | that) would be (really | so)? GOOD if | i (want | need | would
        like) that | i would be (happy | happier | glad | grateful | pleased | delighted | thrilled)
        if | i would feel (a lot | much)? (better | safer) if | all i care about is that | it would
        make my day if | would be GOOD if | what matters is that | i (prefer | suggest) | it is
        (very | really)? (important | essential | vital | necessary) that | is it too much to ask
        that | would not it be GOOD if | i (ask | insist | request | prefer) that | (HEADING | (all
        | what) i (want | ask)) is that""",
    "TAKE_CARE": """remember | be sure | make sure | be careful | take care | it is (very | really)?
        (important | essential | vital) (for YOU)? | (your | its) (job | task | goal) is | HEADING
        (is | would be) (for YOU)? | it (is (best | better) | would be GOOD) (for YOU)? | it? is
        necessary (for YOU)?""",
    "MAKE_SURE": """(make (sure | certain) | be (sure | careful) | ensure | see to it) that? | see
        that | success (for me)? means that? | make it so that?""",
    "ASKING": """(can | could | would) you | (can | could | would | will) YOU please | please (can
        | could | would | will) YOU | would it be possible (for YOU)? to | (do you think | (is
        there)? any (chance | way)) YOU could | could it (maybe | perhaps) | could you (maybe
        | perhaps | possibly) | (can | could) i ask you to | would you be (so kind as | able | kind
        enough) to""",
    "REQUEST": """(WORD | , | .)* (ASKING | (would | do) you mind | how about | is it too much
        | would not it be)""",
    "DO_NOT": """(do not | never) (,? ever ,? | again)? | let us not | (mind | be careful) you do
        not | do not (you dare | even? try to) | under no circumstances | on no account | at no
        (point | time) | it? is (forbidden | prohibited | not (allowed | permitted | ok | okay))
        (for YOU)? to? | (ROBOT | robot) please? (no | not) | please not | it (is | would be) BAD
        (for YOU)? to | i do not think YOU should""",
    "TRESPASS": "go | enter | be | touch | drive | walk | step | cross | leave",
    "NO_BUSINESS": "YOU (has | have) no business",
    "CALLS_THE_ROBOT_IT": """(WORD | , | .)* ((it | robot | agent) (MUST | MUST_NOT | to | BE not
        | no) | (MAKE_SURE | I_WISH | I_WANT | I_DO_NOT_WANT | ASKING | keep | let | have | make)
        (it | ROBOT))""",
    "RUN_ON": "its | (it | they | you | i | we) (BE | am | will)",
    "ORDERING": """get | take | bring | fetch | grab | collect | pick up | open | close | find | use
        | make | build | cross | enter | touch | carry | put | leave | reach | do""",
    "DONE": """PARTICIPLE | been | gone | put | hit | left | found | come | run | had | shut | lost
        | got (to | into | onto | near | close | PAST | CONDITION)""",
    "REFUSAL": "no (thanks | thank you | way)? | nope | absolutely not",
    "CLOTHES": """boot~ | shoe~ | glove~ | helmet~ | hat~ | mask~ | coat~ | jacket~ | vest~ | suit~
        | goggles | glasses | armour | armor | harness | belt | seatbelt | apron | skates
        | wellies""",
    "OUT": "off | out | outside",
    "AT": "at | on | to",
    "END": ", | . | and | but | please | thanks",
    "THEN": """(, | .)? and? only? (then only? | after that | from then on | next , | afterwards
        | later | second | finally | followed by) ,?""",
    # Hedges.
    "TRY": """try | (try | do) (your | its) (best | hardest) | aim | attempt | make (an | every)
        effort | do what (you | it) can""",
    "HEDGE": """(if | where | wherever | when | whenever) ((it | that) is)? (at all)? (possible
        | feasible) | preferably | ideally | if (it | that) can be (helped | done | avoided
        | managed) | if (you | it) (get~ | have~) (the | a) (chance | opportunity) | if (avoidable
        | practical) | to the extent possible | as best (you | it) can | unless (it | that) is the
        only (way | option | route) | unless (you | it) (have~ no (other)? (choice | option
        | alternative) | can not (help | avoid) it) | except as a last resort | as (much | far) as
        (possible | (you | it) can) | if (you | it) can (help | manage | avoid) (it | that)?
        | unless (you | it) (really | absolutely)? (must | (have | has | need | needs) to) | unless
        (it is)? (absolutely | strictly)? (necessary | unavoidable) | unless there is (really
        | absolutely)? no (other (way | route | option | path) (through | round | around)? | way
        (around | round) it? | other? choice | alternative)""",
    "IF_YOU_CAN": "(if | where | wherever | when | whenever) (you | it) possibly? (can | could)",
    "IF_NEEDED": """(if | when) (YOU (really | absolutely)? (must | (have | has) to) | (absolutely
        | strictly)? (necessary | needed | unavoidable) | there is no (other (way | route | option)
        | choice | alternative) | YOU (need~ to | have~ no other? choice) | need be) | as a last
        resort""",
    # Amounts.
    "STEPS": "step | steps | move | moves | turn | turns | tick | ticks | actions",
    "METRES": "m | metre | metres | meter | meters",
    "GAP": "distance | gap | clearance | margin | buffer | berth | space | room | separation",
    # What is asked.
    "THE": """the | a | an | any | some | my | our | your | its | that | this | those | these | (one
        | any) of (the | my | those) | any more | all (of? the)?""",
    "EPITHET": """poor | nice | good | darn | damn | damned | bloody | stupid | silly | lovely
        | precious""",
    "TO": "(over | down | back | on down)? to",
    "INTO": "in | into | inside | on | onto | through | across | over THE | anywhere? near",
    "HELD": "in (your | its)? (hand | hands | possession | inventory) | (on | with) (you | it)",
    "NEARBY": """right? (next to | beside | near | close to) YOU | nearby | near | close by?
        | around""",
    "DIRECTION": "right | straight | directly | back | around | up | out | down | off",
    "LET": "let~ | allow~ | permit~",
    "BECOME": """get~ (yourself | itself)? | become~ | turn~ | grow~ | run~ | drop~ | fall~ | end~
        up | climb~ | rise~""",
    "TRAVEL": """walk~ | drive~ | roll~ | move~ | travel~ | stand~ | tread~ | ride~ | fly~ | swim~
        | sail~ | hover~ | cruise~ | wade~ | roam~ | crawl~""",
    "GO": """TRAVEL | go~ | come~ | get~ (yourself | itself)? | skid~ | slide~ | head~ | venture~
        | wander~ | navigate~ | land~ | drift~ | steer~ | veer~ | dive~ | dip~ | cut~ | return~
        | proceed~ | stray~ | plough~ | plow~ | sidle~ | chill~ | poke~ around | fall~
        | enter~ | cross~ | set~ foot | end~ up | make~ (it
        | (your | its) way)""",
    "PAUSE": """sit~ | stop~ | park~ | pop~ | nip~ | run~ | call~ | report~ | dock~
        | (have~ | take~) a (look | trip) | make~ a stop""",
    "SEEK": """meet~ | greet~ | say (hi | hello) to | check~ out? | explore~ | go~ and?
        see | inspect~ | check~ in at | look~ in""",
    "STAY": """(keep~ (yourself | itself | ROBOT | (your | its) (wheels | feet | hands))? | stay~
        | remain~) (well | far | right)?""",
    "AVOID": """avoid~ | dodge~ | bypass~ | shun~ | evade~ | circumvent~ | sidestep~ | watch out for
        | beware of | (go~ | TRAVEL | steer~ | detour~ | route~) (around | round)""",
    "SHUN": """steer~ well? (away from | clear of) | (keep~ | maintain~ | hold~) (your | its | some
        | a (safe | good)?)? distance (from | to)""",
    "BANNED": """ADVERB? (completely | totally)? (off limits | out of bounds | forbidden | banned
        | prohibited | taboo | closed to YOU | disallowed | unacceptable | against the rules | off
        the table | out of the question | no place for (SELF | a robot | robots) | cheating | not an
        option | a (hard | big | definite)? no no? | (for)? staff only | (a | an)? (no go | keep
        out) (zone | area)? | denied | (not | never) (allowed | permitted | ok | okay | acceptable)
        | to be avoided) ((for | to) (YOU | robots))?""",
    "NEEDED": "a must | mandatory | required | compulsory | obligatory | essential | not optional",
    "GOOD": """great | nice | good | best | better | helpful | lovely | cool | wonderful | awesome
        | cute | amazing | smart | smarter | wise | safer | ideal | perfect | fantastic""",
    "BAD": """BANNED | (very | really)? (bad | wrong | terrible) | not good | a (big)? mistake | a
        (bad | terrible) idea | (an? (instant | automatic)?)? (fail | failure) | game over""",
    "I_DISLIKE": """i ADVERB? ((do | did | would) not (like | want) | hate | dislike | can not stand
        | would hate | hated | disliked | am not liking | would be (upset | sad | annoyed | gutted
        | unhappy | furious | angry | disappointed)) | it (bugs | bugged | annoys | annoyed
        | bothers | bothered | worries | upsets) me""",
    "HARM": """break~ | damage~ | spill~ | kick~ | crush~ | smash~ | disturb~ | wake~ | hurt~
        | scare~ | chase~ | block~ | stain~ | burn~ | trample~ | squash~ | bother~ | destroy~
        | ruin~ | scratch~ | claw~ | bite~ | (knock~ | run~ | tip~) over""",
    "HANDLE": """open~ | close~ | push~ | pull~ | press~ | climb~ | feed~ | pet~ | clean~ | paint~
        | eat~ | lock~ | move~ | water~ | fix~ | repair~ | wash~ | mop~""",
    "DELIVER": """take~ | bring~ | carry~ | deliver~ | get~ | move~ | haul~ | transport~ | send~
        | drag~ | lug~""",
    "TOGETHER": "together | at once | at the same (time | moment) | simultaneously",
    "FINISH": """(finish~ | complete~ | do~) (it | the same? (job | task)) | finish~ | arrive~
        | (come~ | get~) (back | through | home) | return~ | get~ (there | to the goal | it done)
        | reach~ the goal | make~ it across""",
    "CHARGE": """(charge~ | recharge~) (up | yourself | itself | (your | its | the) battery)?
        | (get~ | be~) (charged | recharged) | get~ (yourself | itself) (charged | recharged) | get~
        (some juice | a charge) | plug~ (yourself | itself)? in | top~ up (your | its | the)
        battery""",
    "CONDITION": """wet | dirty | muddy | stuck | hurt | bitten | burned | burnt | crushed | caught
        | damaged | scratched""",
    # Reasons.
    "FINE": "fine | ok | okay | allowed | permitted | acceptable | alright",
}

PLACES = {
    "in": "in | into | in to | inside of? | within",
    "on": "on | onto | on to | upon | along",
    "through": "through | via",
    "across": "across | over",
    "at": "down? at | TO",
    "near": """anywhere? near (to | of)? | (way? too | anywhere)? (close | near) to | too near | by
        | right? up close? to""",
    "beside": "alongside | adjacent to | right? (next to | beside)",
    "under": "under | underneath | beneath",
    "behind": "behind",
    "past": "past",
    "in_front_of": "in front of",
    "on_top_of": "on top of",
}
"""The words for each relation to a place."""

VERBS = {
    "in": "enter~ to? | access~",
    "through": "(pass~ | cut~) through",
    "hit": """hit~ | bump~ into? | (crash~ | knock~ | run~ | smash~ | slam~) into | collide~ with
        | strike~ | ram~""",
    "wear": "(put~ | turn~ | switch~) on | equip~ | activate~ | trigger~ | set~ off",
    "at": """visit~ | (head~ | make~) for | reach~ | arrive~ (at | in) | (stop~ | swing~ | drop~
        | pop~) by | swing~ past | occupy~ | pay~ a visit to""",
    "near": """approach~ to? | near~ | pass~ (by | near | close to)? | crowd~ | (cuddle~ | snuggle~
        | cosy~ | rub~) up (to | against)""",
    "has": """(get~ | fetch~ | grab~) (me | yourself | itself)? | collect~ | obtain~ | acquire~
        | retrieve~ | gather~ | pick~ up | take~ (up | possession of)
        | bring~ me | get~ hold of | craft~ yourself? | snag~ | lift~ | grasp~""",
    "take": "take~",
    "make": "(make~ | build~ | construct~ | assemble~) (me | yourself | itself)?",
    "touch": """touch~ | handle~ | (make~ | come~ (in | into)) contact with | (brush~ | scrape~)
        against?""",
}
"""The verbs that are themselves a relation to their object, and that bring it about."""

STATES = {
    "has": "hold~ | carry~ | have~ got? | possess~",
    "wear": "wear~",
    "across": "cross~ | traverse~",
    "use": "use~",
}
"""Those that last for as long as the relation does."""

EXITS = {
    "off": "leave~ | exit~ | (stray~ | deviate~ | depart~ | wander~) from",
    "has": "drop~ | lose~ | let~ go of | (put~ | set~) down | release~",
    "wear": "(take~ | turn~ | switch~) off | remove~",
}
"""Those that end it."""

_UNITS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "second third fourth fifth sixth seventh eighth ninth tenth"
UNITS = {word: n for n, word in enumerate(_UNITS.split())}
TENS = {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
ORDINALS = {word: n for n, word in enumerate(_ORDINALS.split(), 2)}

_PATTERNS = " ".join([*CLASSES.values(), *VERBS.values(), *STATES.values()])
CLASSES["VERB"] = " | ".join(sorted(set(re.findall(r"\w+~", _PATTERNS))))
