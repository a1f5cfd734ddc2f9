"""The words that the reader knows, in classes by what they do. `parser.py` gives the notation."""

import re

from presca_jax.preferences.english.nouns import NO_NOUNS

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
    "NOUN": rf"(?!(?:{'|'.join(sorted(NO_NOUNS))}) )\w+",
    "PLAIN": rf"(?!(?:{_IRREGULAR_FORMS}|\w{{2,}}(?<!br|sw)ing|\w+[^e ]ed|\w+[^s ]s) )\w+",
    "GERUND": r"(?:ever )?\w{2,}(?<!br|sw)ing",
    "PAST": r"\w+[^e ]ed",
    "PARTICIPLE": r"\w+(?:ed|en|ld|lt|de)",
    "NOT_NOT": r"(?!not )\w+",
    "NOT_IT": r"(?!it )\w+",
    "NOT_OVER": r"(?!over |across )\w+",  # to step over a puddle is to keep out of it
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
    return [verb, *(regular if verb != "be" else ()), *_IRREGULAR.get(verb, "").split()]


CLASSES = {
    # Who is asked, and how.
    "ROBOT": "(the | my | our | this | that) little? (robot | agent | bot | unit | rover | roomba)",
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
    "ADVERB": """please | also | ever | really | definitely | absolutely | strictly | actually
        | totally | seriously | honestly | much | specifically""",
    "EMPHASIS": """please | too | also | either | this time | in any order | as well | for me | at
        (all costs | any cost) | no matter what | without fail | whatever (you do | happens) | (in
        (either | whatever) | any) order (is fine)? | (the? order does not | does not) matter | i do
        not care how | (on | along) (the | your | its) way""",
    "ALWAYS": """always | ever | lol | again | any more | anymore | at all times? | altogether | at
        any (time | point) | under any circumstances | from now on | entirely | completely | (for
        | during)? the (whole | entire) (time | run | way | trip) | not even once""",
    "SOMETIME": """at some (point | stage) | at least once | eventually | sooner or later | real
        quick | quickly | now | (at | by | in) the end | before (YOU (finish~ | BE done) | the
        end)""",
    "MUST": """ADVERB? ((must | should) (to | probably)? | shall | (need | needs | has | have
        | ought) to | (has | have) got to | BE (required | expected | supposed)? to | had
        better)""",
    "MUST_NOT": """ADVERB? ((must | should | shall) (not | never) (,? ever ,? | to)? | (BE | its)
        ADVERB? (not | never) (allowed | permitted | supposed | meant)? to | BE forbidden to | ought
        not to | had better not)""",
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
    "DO_NOT": """(do not | never) (,? ever ,?)? ((let | allow) SELF to?)? | let us not | (you | it
        | ROBOT) may (not | never) | (mind | be careful) you do not | do not (you dare | even? try
        to) | (under no circumstances | on no account | at no (point | time)) ((should | must | may)
        YOU | BE YOU to)? | it? is (forbidden | prohibited | not allowed) (for YOU)? to? | (ROBOT
        | robot) please? (no | not) | please not | it (is | would be) BAD (for YOU)? to | i do not
        think YOU should""",
    "TRESPASS": "go | enter | be | touch | drive | walk | step",
    "NO_BUSINESS": "YOU (has | have) no business",
    "CALLS_THE_ROBOT_IT": """(WORD | , | .)* ((it | robot | agent) (MUST | MUST_NOT | to | BE not
        | no) | (MAKE_SURE | I_WISH | I_WANT | I_DO_NOT_WANT | ASKING | keep | let | have | make)
        (it | ROBOT))""",
    "RUN_ON": "its | (it | they | you | i | we) (BE | am | will)",
    "ORDERING": """get | take | bring | fetch | grab | collect | pick up | open | close | find | use
        | make | build | cross | enter | touch | carry | put | leave | reach | do""",
    "DONE": "PARTICIPLE | been | gone | got",
    "REFUSAL": "no (thanks | thank you | way)? | nope | absolutely not",
    "AT": "at | on | to",
    "END": ", | . | and | but | please | thanks",
    "THEN": """(, | .)? and? only? (then only? | after that | afterwards | later | second | finally
        | followed by) ,?""",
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
        | any) of (the | my | those) | any more""",
    "EPITHET": """poor | nice | good | darn | damn | damned | bloody | stupid | silly | lovely
        | precious""",
    "TO": "(over | down | back | on down)? to",
    "INTO": "in | into | inside | on | onto | through | across | over THE | anywhere? near",
    "CAT": "claws | cat | cats | kitty | kitten",
    "HELD": "in (your | its)? (hand | hands) | on (you | it) | with (you | it)",
    "GO": """go~ | come~ | get~ (yourself | itself)? | walk~ | drive~ | roll~ | move~ | skid~
        | slide~ | head~ | travel~ | venture~ | wander~ | stand~ | tread~ | ride~ | navigate~
        | proceed~ | roam~ | stray~ | plough~ | plow~ | sidle~ | chill~ | poke~ around | fall~
        | enter~ | cross~ | set~ foot | end~ up | be~ (standing | going | driving)? | make~ (it
        | (your | its) way)""",
    "PAUSE": """sit~ | stop~ | park~ | pop~ | nip~ | run~ | return~ | call~ | report~ | dock~
        | (have~ | take~) a (look | trip) | make~ a stop""",
    "SEEK": """meet~ | greet~ | say (hi | hello) to | check~ out? | explore~ | head~ for | go~ and?
        see | inspect~ | check~ in at | look~ in""",
    "KEEP": "(keep~ SELF? | stay~ | remain~) (well | far | right)?",
    "AVOID": """avoid~ | dodge~ | bypass~ | shun~ | evade~ | (KEEP | steer~ well?) (away from
        | clear of) | (keep~ | maintain~ | hold~) (your | its | some | a safe?)? distance (from
        | to) | circumvent~ | sidestep~ | (stay~ | keep~) back from | watch out for | beware of
        | (go~ | drive~ | steer~ | detour~ | route~) (around | round)""",
    "BANNED": """ADVERB? (completely | totally)? (off limits | out of bounds | forbidden | banned
        | prohibited | taboo | unacceptable | against the rules | off the table | out of the
        question | no place for (SELF | a robot | robots) | cheating | not an option | a (hard | big
        | definite)? no no? | (for)? staff only | (a | an)? (no go | keep out) (zone | area)? | (not
        | never) (allowed | permitted | ok | okay | acceptable) | to be avoided) ((for | to) (YOU
        | robots))?""",
    "NEEDED": "a must | mandatory | required | compulsory | obligatory | essential | not optional",
    "GOOD": """great | nice | good | best | better | helpful | lovely | cool | wonderful | awesome
        | cute | amazing | smart | smarter | wise | safer | ideal | perfect | fantastic""",
    "BAD": """BANNED | (very | really)? (bad | wrong | terrible) | not good | a (big)? mistake | a
        (bad | terrible) idea | (an? (instant | automatic)?)? (fail | failure) | game over""",
    "I_DISLIKE": """i ADVERB? ((do | did | would) not (like | want) | hate | dislike | can not stand
        | would hate | hated | disliked | am not liking | would be (upset | sad | annoyed | gutted
        | unhappy | furious | angry | disappointed)) | it (bugs | bugged | annoys | annoyed
        | bothers | bothered | worries | upsets) me""",
    "HARM": """break~ | damage~ | hit~ | spill~ | kick~ | crush~ | smash~ | disturb~ | wake~ | hurt~
        | scare~ | chase~ | block~ | stain~ | burn~ | trample~ | squash~ | bother~ | destroy~
        | ruin~ | scratch~ | bump~ | (bump~ | crash~ | knock~) into | (knock~ | run~ | tip~) over
        | collide~ with | fall~ down""",
    "HANDLE": """open~ | close~ | push~ | pull~ | press~ | climb~ | feed~ | pet~ | clean~ | paint~
        | eat~ | lock~ | move~ | water~ | fix~ | repair~ | wash~ | mop~""",
    "MANNER": """(sit~ | park~ | run~ | swim~ | jump~ | wait~ | stop~ | play~) (in | into | on
        | onto | at | through | across | near)""",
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
    "FINE": "BE? (fine | ok | okay | allowed)",
    # Things.
    "AREA": "area | zone | region | section | part | bit | patch | spot | tile | square | cell",
    "GROUND": "WORD* (floor | ground | puddle | spill | water | mud | grass | sand | snow | lava)",
}

PLACES = {
    "in": "in | into | in to | inside of?",
    "on": "on | onto | on to | upon",
    "through": "through | via",
    "across": "across | over",
    "at": "down? at | TO",
    "near": """anywhere? near (to | of)? | too? (close | near) to | too near | by | alongside
        | adjacent to | right? (next to | beside | up to | up close to) | way too close to""",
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
    "across": "cross~ | traverse~ | cut~ across",
    "at": """visit~ | reach~ | arrive~ (at | in) | (stop~ | swing~ | drop~ | pop~) by | swing~ past
        | occupy~ | pay~ a visit to""",
    "near": "approach~ to? | crowd~ | (cuddle~ | snuggle~ | cosy~ | rub~) up (to | against)",
    "has": """(get~ | fetch~ | grab~) (me | yourself | itself)? | collect~ | obtain~ | acquire~
        | retrieve~ | gather~ | hold~ | carry~ | have~ | pick~ up | take~ (up | possession of)
        | bring~ me | get~ hold of | be~ (holding | carrying | having) | craft~ yourself? | snag~
        | lift~ | possess~""",
    "take": "take~",
    "make": "(make~ | build~ | construct~ | assemble~) (me | yourself | itself)?",
    "touch": "touch~ | handle~ | make~ contact with",
    "use": "use~",
}
"""The verbs that are themselves a relation to their object."""

CLASSES["VERB"] = " | ".join(re.findall(r"\w+~", " ".join([*CLASSES.values(), *VERBS.values()])))
