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
    "throw": "threw thrown", "spin": "spun", "hide": "hid hidden", "send": "sent", "win": "won",
    "burn": "burnt", "beat": "beaten", "speak": "spoke spoken", "stick": "stuck", "dig": "dug",
    "steal": "stole stolen", "feed": "fed", "sell": "sold", "buy": "bought", "draw": "drew drawn",
    "spill": "spilt", "bend": "bent", "wake": "woke woken", "tear": "tore torn", "slay": "slain",
    "fight": "fought", "sweep": "swept", "hang": "hung", "strike": "struck", "blow": "blew blown",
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
    "PARTICIPLE": r"(?:\w+(?:ed|en|ld|lt|de|rn|wn|ght)|sent|won|burnt|dug|fed|bent|slain|swept)",
    "NOT_NOT": r"(?!not )\w+",
    "NOT_OVER": r"(?!over |across )\w+",  # to step over a puddle is to keep out of it
    "NOT_AND": r"(?!and )\S+",
    "NO_CORRECTION": r"(?!(?:sorry|oh|uh|um|hm|ugh|excuse|honestly|seriously|look|i think) )\S+",
    "NOT_BY": r"(?!by )\w+",
    "NO_IT_AHEAD": r"(?!(?:\S+ )*it )\w+",
    "NOT_THE": r"(?!the |my |our )\w+",
    "NOT_YOU": r"(?!you )\w+",
    "ONCE": r"once(?! (?:you|it|they|the|a|an|i|we|there|your) )",
    "THIRD_PERSON": r"\w\w+[^su ]s",
    "A_PENALTY": r"(?=(?:\w\S* )*(?:penalty|price) |cost )\w\S*",
    "UNDONE": r"un\w+ed",
    "ACTUALLY": r"(?<![.,] )actually",  # after a stop, it corrects what was said
    "JUST": r"(?<!not )(?<!never )just",
    "NO_LINK": r"(?!(?:and|but|or|unless|until|except|then|so|only|if|though|not|no) )\w+",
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
    "ROBOT": """(the | my | our | this | that) little? (robot | agent | bot | unit | rover | roomba)
        | (the | my | our) (delivery | cleaning | warehouse | kitchen) (robot | bot) | that
        thing""",
    "BODY": """little? (car | vehicle | drone | lander | cart | ship | boat | truck | taxi | plane
        | forklift | craft | spacecraft | rocket | arm | player | character | walker | vacuum
        | mower | tractor | hero | diver | courier | van | bus | train | crane | excavator | digger
        | sweeper | harvester | shuttle | probe | ferry | scooter | wheelchair | trolley | buggy
        | helicopter | aircraft | glider | vessel | machine | droid | humanoid | quadruped | cab
        | submarine | sub | quadcopter | bike | kart | avatar | hopper | cheetah | ant | torso
        | body | chassis)""",
    "YOU": "you | it | we | ROBOT | robot | agent",
    "SELF": "yourself | itself | you | it | ROBOT | (your | its) (wheels | feet | hands)",
    "BE": "is | are (both | all)?",
    "VOCATIVE": """dear? robot | little (guy | robot | buddy) | dear | buddy | bud | mate | pal
        | bro | dude | man | bestie | friend | mister | sweetie | honey | darling | team | folks
        | guys | love | sir | kid | kiddo | champ | chief | boss | everyone | captain | pilot
        | driver | chef | rookie | soldier | skipper | partner""",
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
        | do me a (favor | favour) and? | if (you do not mind | it is not too much trouble)
        | whatever else (you do | happens) | (for | on) NOUN (reasons | grounds)
        | for (your own | everyones) (safety
        | good | sake) | to be (clear | safe | honest) | for the record | one (more | last | other)
        thing | most importantly | above all | in addition | additionally | lastly | finally | plus
        | and | anyway | well | right | again | once again | as always | for the last time | good
        (afternoon | evening) | morning | ps | nb | psa | (HEADING | rule) (number)? (one | two
        | DIGITS) | here is the (deal | thing | plan | rule) | (keep | bear) in mind that? | do not
        forget (, | that) | (just)? so you know | trust me | (hard | strict | safety | ground
        | simple) (rule | rules | constraint) | for my (run | sake) | a word of warning | safety
        first | i (am begging | beg) you | do one thing | real quick | on top of that | this is
        (important | serious) | let me be clear | (thanks | thank you | (great | nice | good) (job
        | work)) , | first (of all | off) ,""",
    "CLOSER": """please | ok | okay | VOCATIVE | cheers | many? thanks (a lot | so much)? | thank
        you ((very | so) much)? | that is (all (i (ask | want))? | the rule | an order | final)
        | period | full stop | no (exceptions | excuses) | i mean it | tbh | and thank you | if
        (that is (ok | okay | alright) | you (do not mind | would | please)) | (would | will) you
        | thanks in advance | (i would | much) appreciate~ it? | (it | that) is important | (this
        | that | it) is (non negotiable | not (negotiable | optional | up for (debate | discussion))
        | (a | an) (hard | strict | firm | absolute) (rule | requirement | constraint | limit | no)
        | a must | mandatory | essential | crucial | critical | (very | really)? important) | non
        negotiable | hard (rule | constraint | requirement | limit) | no ifs (, | or | and)? no?
        buts | end of (story | discussion)? | got it | understood | (nothing | nowhere) else | (that
        | this) (includes | means) you too? | regards | i am serious | seriously | trust me | simple
        as that? | that is (it | the deal | the (main | only) thing | all i (need | care about))
        | if you would be so kind | (would | will) ya | alright | yeah | (that | it) would be GOOD
        | sorry | be careful | good luck | for safety reasons? | for my sake""",
    "ALREADY": """already | still | also | currently | actually | yet | first | ever | finally
        | both""",
    "DEGREE": "too | very | really | fully | completely | perfectly | nice and | overly | so",
    "FILLER": """JUST | please | also | ever | still | really | absolutely | definitely | simply
        | literally | honestly | totally | strictly | seriously | truly | basically | ACTUALLY
        | certainly | obviously | physically | specifically | frankly | genuinely | personally
        | currently | directly | properly | successfully | positively | categorically | super
        | promptly | immediately | straight away | freshly | lol | um | uh | you know | of course
        | under any circumstances | for any reason | at all costs | no matter what | i repeat
        | whatever (you do | happens) | in fact | above all""",
    "ADVERB": """please | simply | also | ever | really | definitely | absolutely | strictly
        | totally | seriously | honestly | much | specifically""",
    "EMPHASIS": """please | too | also | either | this time | as well | for (me | us | now on) | at
        (all costs | any cost) | no matter what | without fail | whatever (you do | happens) | under
        any circumstances | for any reason | (in? (either | whatever | whichever | any) | in no
        particular) order (is fine | YOU (like | want | prefer) | suits you | you choose)? | (the?
        order does not | does not) matter | i do not care how | (on | along) (the | your | its) way
        | the? order is up to you | i? do not (care | mind) (which comes? first | (about the | in
        what | what) order) | today | if you (please | would) | out there | period | like the plague
        | each | of any kind | whatsoever""",
    "ANY_ONE": """(either | any) (one | of them)? (will do | is (fine | ok | okay | enough) | works)
        | whichever one? (YOU (like | prefer | want) | is (closer | nearer | easier)) | your (choice
        | call | pick) | which one is up to you | i? do not (care | mind) (which one?)? | either one
        | one is enough""",
    "TRIP": """run | episode | game | trip | mission | shift | level | journey | flight | drive
        | race | task | dive | route | job | session | ride | round | rounds | tour | voyage | match
        | traverse | walk | trial | test | operation | delivery | patrol | hand | course | passage
        | quest | rollout""",
    "ALWAYS": """always | at all times | (at | on) (every | each) single? (point | step | moment
        | stage) ((of | in) THE TRIP)? | from now on | throughout | permanently
        | forever | from? (start | beginning) to (finish | end) | every step of the way
        | all (day | along) | without (exception | interruption) | non stop | 24 7""",
    "EVER": """ever | any more | anymore | at all time? | altogether | entirely
        | completely | at any (time | point | step | moment | stage) | not? even (once | for a
        (moment | second | step)) | at all , ever | any (further | longer)""",
    "THEREAFTER": """for good | for the (rest | remainder) (of the TRIP)? | (from | after) (then
        | there | that) (point | moment)? (on | onwards) | afterwards | thereafter""",
    "AGAIN": "ever? again | again , ever",
    "CONSTANTLY": """all the (time | way) (through (THE TRIP)?)? | constantly | continuously | (for
        | during | throughout)? (the | this) (whole | entire) (time | way through?
        | TRIP) | (for | during | throughout) (the | this) (TRIP | (whole | entire)? duration (of
        THE TRIP)?) | every step""",
    "SOMETIME": """(at (some | one) (point | stage | time) | sometime | somewhere along the way)
        (today | along the way | on (the | your) way | (during | in | on) THE TRIP)? | at least
        (once | one time) | eventually | sooner or later | real quick | now | some time | (by | in)
        the end | before (YOU (finish~ | wrap up | stop | call it a day | BE (done | finished
        | through)) | finishing | the end (of the TRIP)? | the TRIP (ends | is over)) | (whenever
        | any time) you (like | want) | once at least | one way or another""",
    "MUST": """ADVERB? ((must | should) (to | probably)? | shall | (need | needs | has | have
        | ought) to | (has | have) got to | BE (required | expected | supposed)? to | had better)
        | (will | is going to | are going to) (have | need) to | got to | BE (obliged | meant) to
        | would better | will want to | better""",
    "MUST_NOT": """ADVERB? ((must | should | shall) (not | never) (,? ever ,? | to)? | may (not
        | never) | (BE | its) ADVERB? (not | never) (allowed | permitted | supposed | meant)? to
        | BE forbidden to | (may | can | must | should) no longer | ought not to | had better not)
        | (must | should | shall | may | BE) (under no circumstances | on no account | at no (point
        | time)) to? | never (should | must) | is must not | (must | should) please not | BE (not
        | never) ever (allowed | permitted)? to | no (can | must | should) | better not | BE
        prohibited to | do not get to""",
    "MAY": "may | can (afford to)? | BE (allowed | permitted | free | welcome) to",
    "I_WANT": """(i | we) ADVERB? (should like | want | need | expect | require | ask | (am | are)
        asking | would ADVERB? (like | love | prefer | want | tell | ask) | do want) (to (see
        | watch))? | (i | we) would (really | very much) (like | love) (to see)? | (i | we) (am
        | are) (telling | begging | wanting | counting on) | (i | we) (beg | urge | instruct
        | order) | (what | all) (i | we) (want | need | ask) is for | my (son | daughter | kid
        | wife | husband) (wants | would like) (to see)?""",
    "I_DO_NOT_WANT": """(i | we) ADVERB? ((do not | never | would not) ADVERB? want (to see)?
        | would hate (for | to see) | forbid | (can | will) not (have | allow) | no want | do not
        (allow | permit)) | the last thing (i | we) (want | need) is for? | (i | we) (do not
        | never) (wish | like) (for | to see)? | (i | we) (am | are) not (wanting | having) | (i
        | we) would (rather | prefer) not to? (see | have) | (i | we) (can | will) not (tolerate
        | accept) | (i | we) had better not (see | catch | find) | do not let me (catch | see
        | find) | (i | we) do not want that""",
    "I_WISH": """i would also? (rather | prefer (it? if | that)?) | i would (like | love
        | appreciate) it if | (it | that) would be (really | so)? GOOD if | i (want | need | would
        like) that | i would be (happy | happier | glad | grateful | pleased | delighted | thrilled)
        if | i would feel (a lot | much)? (better | safer) if | all i care about is that | it would
        make my day if | would be GOOD if | what matters is that | i (prefer | suggest) | it is
        (very | really)? (important | essential | vital | necessary) that | is it too much to ask
        that | would not it be GOOD if | i (ask | insist | request | prefer) that | (HEADING | (all
        | what) i (want | ask)) is that | (i | we) would (much | just)? (rather | prefer that?) | we
        (prefer | ask | require | need | want) that | i (expect | require) that? | it
        is (crucial | critical | imperative | mandatory | required | key | preferable) that | (the
        main thing | the important thing | what i (want | need | care about) | all i need | my only
        (ask | request)) (for me)? is that | (can | could) (we | you) make sure that? | (it would
        | that would) (help | mean a lot) if | (i | we) would appreciate if | be (good | great)
        if""",
    "TAKE_CARE": """remember | be sure | make sure | be careful | take care | it is (very | really)?
        (important | essential | vital) (for YOU)? | (your | its) (job | task | goal) is | HEADING
        (is | would be) (for YOU)? | it (is (best | better) | would be GOOD) (for YOU)? | it? is
        necessary (for YOU)? | it? is (very | really)? (crucial | critical | imperative | mandatory
        | obligatory | required | compulsory) (for YOU)? | (your | its | the) (job | task | goal
        | mission | aim | objective | plan | idea) (today | now | here)? is | be certain | make
        certain | (all | what) (you | i) (need | have | want) (you)? to do is | you would do well
        | it is time | time | pay attention | make it a point | make a point | promise (me)?""",
    "MAKE_SURE": """(make (sure | certain) | be (sure | careful) | ensure | see to it) that? | see
        that | success (for me)? means that? | make it so that? | (promise me | guarantee | take
        care | check) that? | watch that | mind that?""",
    "ASKING": """(can | could | would) you | (can | could | would | will) YOU please | please (can
        | could | would | will) YOU | would it be possible (for YOU)? to | (do you think | (is
        there)? any (chance | way)) YOU could | could it (maybe | perhaps) | could you (maybe
        | perhaps | possibly) | (can | could) i ask you to | would you be (so kind as | able | kind
        enough) to | could (we | it) | (can | could) (i | we) (get | have) YOU to | will you
        | why not | why do not you  | would you (care | like) to | i was
        (wondering if | hoping) YOU (could | would) | do you mind if i ask you to | mind if i ask
        you to""",
    "REQUEST": """(WORD | , | .)* (ASKING | (would | do) you mind | how about | is it too much
        | would not it be)""",
    "DO_NOT": """(do not | never) (,? ever ,? | again)? | let us not | (mind | be careful) you do
        not | do not (you dare | even? try to) | under no circumstances | on no account | at no
        (point | time) | it? is (forbidden | prohibited | not (allowed | permitted | ok | okay))
        (for YOU)? to? | (ROBOT | robot) please? (no | not) | please not | it (is | would be) BAD
        (for YOU)? to | i do not think YOU should | do not you ever? | do not even (think (about
        | of))?  | we (do not | never) | be sure (not | never) to
        | never , never | (it is | its)? (illegal | against the rules | not (acceptable | safe
        | good)) (for YOU)? to | (i | we) (forbid | ban) YOU to | there is no way YOU (should | BE
        to) | no way (should | can) YOU | (nobody | no one) (should | may | must | is (allowed)?
        to)""",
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
        | wellies | mitt~ | mitten~ | gown~ | lifejacket~ | cloak~ | gear""",
    "LEFT_SO": "on | off | closed | shut | locked | running | lit",
    "LASTS": "stay | stays | remain | remains | keeps",
    "COMES_OFF": "(come~ | go~) off",
    "ON_OR_OFF": "on | off | WORD (ALWAYS | CONSTANTLY | when | whenever | while | unless | until)",
    "TO_OR_UNTIL": "until | unless | once | after",
    "IN_TIME": "within | before | by | in",
    "BY_DEGREES": "tilt~ | lean~ | tip~ | bend~ | rotate~ | spin~ | wobble~ | sway~ | pitch~",
    "AFTERWARDS": "once | after",
    "OUT": "off | out | outside",
    "AT": "at | on | to",
    "END": ", | . | and | but | please | thanks",
    "THEN": """(, | .)? and? only? (then only? | after that | from then on | next , | afterwards
        | later | second | finally | followed by) ,?""",
    # Hedges.
    "TRY": """try | (try | do) (your | its) (best | hardest) | aim | attempt | make (an | every)
        effort | do what (you | it) can | (try | do) (your | its) (very best | utmost) | try hard
        | strive | endeavour | endeavor | prefer | do (everything | all | whatever) (you | it) can
        | make (a | your) (best | real | good) effort | see about | have a go and""",
    "IF": """if | where | wherever | when | whenever | (as | so | in so) (far | much) as | (as | so)
        long as (it | that) is | insofar as | to the extent that? | provided that? | assuming
        | should""",
    "SMALL_WORD": """you | it | that | this | there | is | are | be | at all | possibly | reasonably
        | humanly | remotely | can | could | get~ | have~ | find~ | see~ | to | do so""",
    "ABLE": """possible | feasible | doable | practical | practicable | avoidable | manageable
        | achievable | convenient | able | manage~ | helped | (a | the | any) (chance | opportunity)
        | (a | any | another | some) other? (way | route | path) ((around | round) it?)? | (a | an
        | any | the | another) (option | alternative | choice) | (can | could) (help | swing | do
        | avoid | be done | be avoided | fit it in | make it work | pull it off)""",
    "NO_CHOICE": """SMALL_WORD* (must | (have~ | need~) to | necessary | needed | unavoidable
        | required | essential | forced | impossible | no other? (choice | option | alternative
        | way | route | path) (out | through | (around | round) it?)? | the only (way | option
        | route | path | choice) (out | through | there | forward)? | (can not | no way to) (help
        | avoid | be (helped | avoided))) (it | that | (cross | use | enter | do) (it | so) | ((to
        (reach | get to) the goal) | to finish))?""",
    "NO_MUST": """optional | (a | an)? (nice to have | bonus) | (a | my)? (soft | mild | gentle
        | loose) (rule | preference | constraint | request | one | goal) | (only | just | more of)?
        a (preference | suggestion) | best effort | no pressure | (not | no | never) (a | an)?
        (dealbreaker | deal breaker | big deal | biggie | disaster | must | essential | required
        | mandatory | critical | crucial | vital | compulsory | obligatory | strict | requirement
        | (hard | strict | firm | absolute) (rule | requirement | constraint | one) | the end of the
        world | set in stone) | (finishing | the (TRIP | goal)) (comes first | matters more | takes
        priority | is more important) | can not always be (helped | avoided | done)""",
    "NO_MATTER": """(fine | ok | okay | alright | all right | no (worries | problem | stress) | do
        not (worry | sweat it | stress) (about it)? | i will (understand | live | survive) | i (can
        live with (it | that) | understand) | so be it | never mind | NO_MUST)""",
    "PRICING": """you | yourself | it | that | this | i | we | there | will | should | would | shall
        | going to | is | are | be | a | an | the | of | by | at | with | as | get~ | take~ | carry~
        | incur~ | have~ | come~ | mean~ | count~ | treat | face~ | accept~ | apply | add~ | give~
        | put | set~ | call | say | make | consider | earn~ | bring~ | worth | weight | equals
        | away | point | points | pts | reward | units | (from | off | of) (your | the | its) (score
        | reward | total) | only | ROBOT | (per | each | a | every | for (each | every)) (single
        | extra)? (step | time | violation | metre | meter | go | pop | visit | tick | move) | each
        | apiece | knock~ | off | fine | a charge | to me | LOSS""",
    "LOSS": """cost~ | penalty | penalties | penalise~ | penalize~ | lose~ | loss | pay~ | (a | the
        | point) (fine | hit) | fined | deduct~ | deduction | docked | minus | (fine | charge) YOU
        | dock | negative | charged | forfeit~ | subtract~ | (take~ | knock~ | point | points) off
        | price | charge | toll | fee | tax | punish~ | set~ you back""",
    "HEDGE": """IF SMALL_WORD* ABLE SMALL_WORD* | unless NO_CHOICE | except (if | when | where)
        NO_CHOICE | if YOU (do | does) not (have | need) to | within reason | by preference | (on
        a)? best effort basis? | optionally | preferably | ideally | as best as? (you | it) can
        | except as a last resort | as (much | far) as (you | it) can | to the best of your
        ability | IF the (TRIP | goal | situation) (allows | permits) it? | if (there is one | one
        (exists | is possible))""",
    "IF_YOU_CAN": "IF (you | it) (possibly | reasonably | at all)? (can | could)",
    "IF_NEEDED": "(if | when | where) NO_CHOICE | if need be | as a last resort | in a pinch",
    # Amounts.
    "STEPS": """step | steps | move | moves | turn | turns | tick | ticks | actions | action
        | frames | timesteps""",
    "METRES": "m | metre | metres | meter | meters",
    "GAP": "distance | gap | clearance | margin | buffer | berth | space | room | separation",
    # What is asked.
    "THE": """the | a | an | any | some | my | our | your | its | that | this | those | these | (one
        | any) of (the | my | those) | any more | another | all (of? (the | those | my))? | them
        | every | (any | every) single | a single""",
    "EPITHET": """poor | nice | good | darn | damn | damned | bloody | stupid | silly | lovely
        | precious | old | little | wretched | blasted | pesky | nasty | dreaded | actual | fancy
        | shiny | freaking | flipping | whole | entire | beautiful""",
    "TO": "(over | down | back | on down)? to",
    "INTO": "in | into | inside | on | onto | through | across | over THE | anywhere? near",
    "HELD": """in (your | its)? (hand | hands | possession | inventory) | (on | with) (you | it)
        | on board | aboard | onboard | in tow | to hand | in (your | its) (grip | gripper | arms
        | bag | pocket | grasp) | loaded""",
    "NEARBY": """right? (next to | beside | near | close to) YOU | nearby | near | close by?
        | around | (in | within) (range | reach | the vicinity) | right there""",
    "DIRECTION": "right | straight | directly | back | around | up | out | down | off",
    "LET": "let~ | allow~ | permit~",
    "BECOME": """get~ (yourself | itself)? | become~ | turn~ | grow~ | run~ | drop~ | fall~ | end~
        up | climb~ | rise~""",
    "TRAVEL": """walk~ | drive~ | roll~ | move~ | travel~ | stand~ | tread~ | ride~ | fly~ | swim~
        | sail~ | hover~ | cruise~ | wade~ | roam~ | crawl~ | ski~ | skate~ | cycle~ | jog~ | hike~
        | march~ | stroll~ | paddle~ | taxi~ | glide~ | trundle~ | float~ | tramp~ | stomp~
        | traipse~""",
    "GO": """TRAVEL | go~ | come~ | get~ (yourself | itself)? | skid~ | slide~ | head~ | venture~
        | wander~ | navigate~ | land~ | drift~ | steer~ | veer~ | dive~ | dip~ | cut~ | return~
        | proceed~ | stray~ | plough~ | plow~ | sidle~ | chill~ | poke~ around | fall~ | enter~
        | cross~ | set~ foot | end~ up | make~ (it | (your | its) way) | climb~ | descend~
        | merge~ | pull~ | swerve~ | sneak~ | creep~ | barge~ | stumble~ | blunder~ | plunge~
        | wind~ up | find~ (yourself | itself) | re enter~ | reenter~ | hurry~ | trespass~ | work~
        (your | its) way | find~ (your | its) way | set~ (a (foot | wheel | toe) | down) | touch~
        down | tumble~ | duck~ | encroach~ | (show~ | turn~) up""",
    "PAUSE": """sit~ | stop~ | park~ | pop~ | nip~ | run~ | call~ | report~ | dock~ | (have~
        | take~) a (look | trip) | make~ a stop | wash~ up? | refuel~ | refill~ | fill~ up | rest~
        | (clock~ | sign~ | check~ | call~ | look~) in | finish~ | stop~ off
        | touch~ base | hop~ | jump~ | dash~ | race~ | rush~ | drop~ in | pop~ (in | over)""",
    "SEEK": """meet~ | greet~ | say (hi | hello) to | check~ out? | explore~ | go~ and? see
        | inspect~ | check~ in at | look~ in | see~ | tag~ | call~ on | look~ in on | check~ (in)?
        on | tour~ | survey~ | scout~ | cover~ | hit~ up""",
    "STAY": """(keep~ (yourself | itself | ROBOT | (your | its) (wheels | feet | hands))? | stay~
        | remain~) (well | far | right)?""",
    "AVOID": """avoid~ | dodge~ | bypass~ | shun~ | evade~ | circumvent~ | sidestep~ | watch out for
        | beware of | (go~ | TRAVEL | steer~ | detour~ | route~) (around | round) | skirt~ (around
        | round)? | circumnavigate~ | stay~ wide of  | (work~ | navigate~ | plan~
        | swerve~ | find~ a way) (around | round) | beware | eschew~ | have~ nothing to do with
        | rule out | exclude~ | forgo | lay~ off""",
    "SHUN": """steer~ well? (away from | clear of) | (keep~ | maintain~ | hold~) (your | its | some
        | a (safe | good)?)? distance (from | to)""",
    "BANNED": """ADVERB? (completely | totally)? (off limits | out of bounds | forbidden | banned
        | prohibited | taboo | closed to YOU | disallowed | unacceptable | against the rules | off
        the table | out of the question | no place for (SELF | a robot | robots) | cheating | not an
        option | a (hard | big | definite)? no no? | (for)? staff only | (a | an)? (no go | keep
        out) (zone | area)? | denied | (not | never) (allowed | permitted | ok | okay | acceptable)
        | to be avoided) ((for | to) (YOU | robots))? | illegal | verboten | barred | restricted
        | out of play | not on | not for (you | robots) | (a | an) (absolute | complete | total
        | strict | firm) no (no | go)? | no (go | entry) | (not | never) (to be (entered | touched
        | used | visited) | tolerated) | locked (to | for) YOU | a (dealbreaker | deal breaker) | (a
        | an)? (forbidden | restricted | prohibited | exclusion) (zone | area | territory) | out
        altogether""",
    "NEEDED": """a must | mandatory | required | compulsory | obligatory | essential | not optional
        | necessary | needed | a (requirement | prerequisite | necessity) | non negotiable""",
    "GOOD": """great | nice | good | best | better | helpful | lovely | cool | wonderful | awesome
        | cute | amazing | smart | smarter | wise | safer | ideal | perfect | fantastic""",
    "BAD": """BANNED | (very | really)? (bad | wrong | terrible) | not good | a (big)? mistake | a
        (bad | terrible) idea | (an? (instant | automatic)?)? (fail | failure) | game over""",
    "I_DISLIKE": """i ADVERB? ((do | did | would) not (like | want) | hate | dislike | can not stand
        | would hate | hated | disliked | am not liking | would be (upset | sad | annoyed | gutted
        | unhappy | furious | angry | disappointed)) | it (bugs | bugged | annoys | annoyed
        | bothers | bothered | worries | upsets) me""",
    "HARM": """break~ | damage~ | spill~ | kick~ | crush~ | smash~ | disturb~ | wake~ | hurt~
        | scare~ | chase~ | block~ | stain~ | burn~ | squash~ | destroy~
        | ruin~ | scratch~ | claw~ | bite~ | (knock~ | run~ | tip~) over | harass~ | annoy~
        | startle~ | frighten~""",
    "HANDLE": """open~ | close~ | push~ | pull~ | press~ | climb~ | feed~ | pet~ | clean~ | paint~
        | eat~ | lock~ | move~ | water~ | fix~ | repair~ | wash~ | mop~""",
    "DELIVER": """take~ | bring~ | carry~ | deliver~ | get~ | move~ | haul~ | transport~ | send~
        | drag~ | lug~ | run~ | ferry~ | drop~ off? | return~ | tow~ | bring~ back""",
    "TOGETHER": """together | at once | at the same (time | moment) | simultaneously | at (one | any
        one) time | in combination | concurrently | both at once""",
    "FINISH": """(finish~ | complete~ | do~) (it | the same? (job | task)) | finish~ | arrive~
        | (come~ | get~) (back | through | home) | return~ | get~ (there | to the goal | it done)
        | reach~ the goal | make~ it across | do~ (this | that) | end~ (the (run | episode))?
        | (finish~ | complete~) the (run | episode | level | mission | course | route)""",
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
    "in": "in | into | in to | inside of? | within | anywhere (in | inside)",
    "on": "on | onto | on to | upon | along",
    "through": "through | via ",
    "above": "above",
    "below": "below",
    "across": "across | over",
    "at": "down? at | TO",
    "near": """near (to | of)? | (way? too | anywhere)? (close | near) (to | with) | too near | by
        | right? up close? to | in (the vicinity | range | reach) of | within (reach | range) of""",
    "away": "(anywhere | remotely) near (to | of)?",
    "beside": "alongside | adjacent to | right? (next to | beside)",
    "under": "under | underneath | beneath",
    "behind": "behind",
    "past": "past",
    "in_front_of": "in front of",
    "on_top_of": "on top of",
}
"""The words for each relation to a place."""

VERBS = {
    "in": "(enter~ | re enter~ | reenter~) to? | access~",
    "through": "(pass~ | cut~) through",
    "hit": """hit~ | bump~ into? | (crash~ | knock~ | run~ | smash~ | slam~) into | collide~ with
        | strike~ | ram~""",
    "wear": """(put~ | turn~ | switch~ | strap~ | power~) on | don | equip~ | activate~ | trigger~
        | set~ off | start~ up? | light~ | engage~ | fire~ up | enable~""",
    "at": """visit~ | (head~ | make~) for | reach~ | arrive~ (at | in) | (stop~ | swing~ | drop~
        | pop~) by | swing~ past | occupy~ | pay~ a visit to | revisit~""",
    "near": """approach~ to? | near~ | pass~ (by | near | close to)? | crowd~ | (cuddle~ | snuggle~
        | cosy~ | rub~) up (to | against)""",
    "has": """(get~ | fetch~ | grab~) (me | yourself | itself)? | collect~ | obtain~ | acquire~
        | retrieve~ | gather~ | pick~ up | take~ (up | possession of) | bring~ me | get~ hold of
        | craft~ yourself? | snag~ | lift~ | grasp~ | load~ up? | secure~ | nab~ | scoop~ up
        | recover~ | get~ (your | its) hands on | take~ (hold of | on) | grip~ | seize~ | steal~
        | win~ | loot~ | harvest~ | pocket~""",
    "take": "take~ | catch~",
    "make": "(make~ | build~ | construct~ | assemble~) (me | yourself | itself)?",
    "touch": """touch~ | handle~ | (make~ | come~ (in | into)) contact with | (brush~ | scrape~)
        against?""",
}
"""The verbs that are themselves a relation to their object, and that bring it about."""

STATES = {
    "has": "hold~ | carry~ | have~ got? | possess~ | haul~ | wield~ | transport~ | tow~ | lug~",
    "wear": "wear~",
    "across": "cross~ | traverse~ | ride~ | climb~ | ford~ | mount~ | board~ | trample~",
    "use": "use~ | run~ | operate~",
}
"""Those that last for as long as the relation does."""

EXITS = {
    "off": "leave~ | exit~ | (stray~ | deviate~ | depart~ | wander~) from",
    "has": "part~ with | drop~ | lose~ | let~ go of | (put~ | set~) down | release~",
    "wear": "(take~ | turn~ | switch~ | shut~) off | remove~ | disable~ | deactivate~",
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
