"""Set phrases, rewritten as the few plain words that the grammar reads. Order matters."""

import re

_GAP = r"((?: (?!and\b|but\b|until\b)\w+){0,5}?)"
_POLITE = (
    r"if (?:it is |that is |at all )?(?:not too much \w+|possible|ok|okay|alright|all right|fine)"
    r"(?: with you)?|if you (?:can|could|would|please|do not mind|would not mind)(?: help it)?"
    r"(?= [,.?]|$| please)|(?:would|do) you mind|would you be so \w+ as to|is it too much to ask"
    r"|(?:would it be|is it) possible|(?:be|make) sure|see (?:to it )?that|how about|what about"
    r"|why (?:do )?not(?: you)?(?= \w)|do (?:me|us) a favou?r|any chance"
    r"|is there a(?:ny)? way(?: you could)?(?: make it so)?|if you could|i was wondering if"
    r"|(?:can|could|would|will) (?:you|we)|(?:could|can) (?:it|he|she|the robot)"
    r"|(?:let us )?see if (?:it|you|he) can|try (?:to|and)"
)
_EMPTY = (
    r"no matter what|whatever (?:you do|it does|happens|it takes)|at (?:all|any) costs?"
    r"|without (?:fail|exception)|no (?:rush|worries|problems?|exceptions?|excuses|offence|hurry)"
    r"|(?:i )?do not care (?:how|which|what order|about the order)(?: first)?|at least once"
    r"|at (?:some|any|one) (?:point|time|stage)|at all times"
    r"|sooner or later|going forward|from now on|as well|(?:in )?any order(?: is fine)?"
    r"|on (?:your|the|its|his) way(?: there)?|along the way|go ahead and|first of all(?= ,? ?do)"
    r"|i (?:think|guess|reckon|suppose|am afraid)|for (?:me|once|now)|right (?:away|now)"
    r"|(?:the )?order does not matter|that is all i ask|would you(?: \?|(?= \.|$))|exactly what"
    r"|no ifs.*?buts|of course|thank you|one (?:more )?thing|two things|when you can"
    r"|however you like|(?:not|no) sooner|\bnot even\b.*?(?= [,.]|$)"
)
_AVOID = (
    r"off limits|out of bounds|no go(?! (?:to|in|on|near|into))|no no|hard no|off the table"
    r"|no place for|no business|on hold|hold off|wait (?:on|with|to(?= go| get| pick| enter))"
    r"|(?:for )?(?:staff|humans|people) only|(?:is|stays) (?:locked|closed|lava)|must wait|can wait"
    r"|keep out zone|get rid of|watch (?:out )?for|look out for|(?:be )?careful (?:of|with|around)"
    r"|(?:any|every)(?:where|thing) (?:but|except|other than)|(?:^|(?<=[,.] )|(?<=please ))mind"
    r"|(?:go|goes|going|drive|walk|steer|move|route|work|get|detour|way|path) (?:a?round|past)"
    r"|(?:can not|not) (?:stand|bear|abide)(?= (?:it|the|when|seeing))|sick of|tired of|fed up"
    r"|(?:the )?last (?:thing|place)|(?<!so )(?<!soo )(?:is |are )?bad(?= [,.]|$)"
    r"|over my dead body|think twice"
    r"|against the rules|(?:is|as) (?:cheating|an obstacle|out(?= [,.]|$| altogether))"
)
_DISLIKED = (
    r"not an option|unacceptable|not acceptable|(?:a|as) (?:failure|fail)|(?:upset|bother|annoy"
    r"|worr)(?:s|y|ies)? me(?: if| when)?|(?:bad|terrible) idea"
    r"|(?:be|is|get|am) (?:\w+ )?(?:upset|angry|mad|cross|sad|unhappy|annoyed|furious|gutted|crazy"
    r"|disappointed|mistake|shame|disaster|stupid|awful|terrible)(?: if| when)?"
    r"|not (?:be )?(?:\w+ )?(?:happy|pleased) (?:if|when|were)|hate(?: it)? (?:if|when|for)"
)
_REWRITES = (
    (r"\b(\w+)(?: \1)+\b(?<!not not)(?<!no no)", r"\1"),
    (r"\b(not|never)(?: , (?:\w+ ){1,4},| , ever| ,(?= never))", r"\1"),
    (r"\b(?:never|not) never\b", "never"),
    (r"\bnot until (.+?) (?:should|may|can|must) (?:it|you|he|the robot) ([\w ]+)",
     r"do not \2 until \1"),
    (r"\b(?:do not|never|must not) (?:forget|fail|neglect) to\b", "please"),
    (r"\b(?:is not|not) optional\b", "must be visited"),
    (r"\b(?!feel|are|is|be)(\w+) free\b(?! to)", r"no \1"),
    (rf"\b(?:{_DISLIKED})\b", "skip"),
    (r"\bnot (like|liking|love|want|enjoy)(?: it)? (?:if|when)\b", r"not \1"),
    (r"\bonly ((?:\w+ ){2,8}?)(?:once|after|when)\b", r"do not \1until"),
    (r"(?:^|(?<=[,.] ))((?:\w+ ){2,10}?)only (?:once|after)\b", r"do not \1until"),
    (r"\b(?:success (?:for me )?means|all i care about is|(?:is )?time (?:for|to)"
     r"|make my day if)\b",
     "want"),
    (r"\bwhile (?:also |still )?(?=staying|keeping|avoiding|steering)", "and "),
    (r"\bin (?:that|this) order\b", ", in_order"),
    (r"\btoo (?=the )", "to "),
    (r"\b(?:swing|pop) past\b|\bhave a look\b", "go"),
    (r"\band so (?:is|are)\b|\bsame (?:goes )?(?:for|with)\b", "and"),
    (r"(?<=\w)(?: ,| \?)? yes\b(?! no)", " please"),
    (r"\b(?:step|number) (?:1|one)\b", "first"),
    (r"\b(?:step|number) (?:\d|two|three)\b", "then"),
    (r"\bkeep (?:\w+ ){1,2}company\b", "visit it"),
    (r"^.*\b(?:scratch that|no wait|i mean|seriously though)\b", ""),
    (rf"\b(?:{_EMPTY})\b", " "),
    (rf"\b(?:{_POLITE})\b", "please"),
    (r"\b(?:under|in|at|on|by) no (?:circumstances?|point|time|account|case|means)", "never"),
    (r"\b(?:(?:has|have|is|are|got|supposed|meant) to|had better|you better)\b", "must"),
    (r"\bis a must\b", "must be visited"),
    (r"\b(like|love|prefer|appreciate|better|cool|cute|fun|awesome|lovely|ideal|helpful|great|nice"
     r"|happy|happier|good|best|grateful)"
     r"(?: it| very much)? (?:if|when)\b", "want"),
    (r"\bwould rather\b|\brather(?= not| you| it)", "want"),
    (r"^(?:instead of|rather than) ([\w ]+?) (?:, )?(?=(?:it|you|please) \w)", r"not \1 . "),
    (r"\b(?:instead of|rather than)\b", ", not"),
    (r"\b(?:prior to|ahead of|in advance of|before than|earlier than|sooner than"
     r"|(?:must )?(?:precedes?|comes? before))\b",
     "before"),
    (r"\b(?:whenever|as long as|so long(?: as)?|during(?: that)?|any ?time"
     r"|at the same time as)\b", "while"),
    (r"\b(?:at the same (?:time|moment)|at once|simultaneously|coincide|overlap|combined?"
     r"|mix)\b", "together"),
    (r"\b(?:and )?(?:only then|then only|after that|afterwards?|followed by|and later)\b", "then"),
    (r"\buntil (?:such time as|the time|after)\b", "until"),
    (r"\b(?:stop|stops|stopping|drop|drops) (?:off |in )?(by|at|in|into|on|next|near)\b", r"go \1"),
    (r"\b(?:drop|drops|dropped|hand|handed)(?= .*\b(?:at|to)\b)(?<!your hand)(?<!in hand)", "put"),
    (r"\b((?:a|one|the)(?: \w+)?) stop\b(?! sign)", r"\1 visit"),
    (r"\b(?:keep|stay) of\b", "keep off"),
    (r"\b(avoid|off|out of|away from) (?:any|every|all)\w* (?:but|except|other than)",
     r"\1 except"),
    (rf"\b(?:{_AVOID})\b", "avoid"),
    (r"\b(?:keep|keeps|keeping|hold|maintain)(?: \w+){0,2} distance\b", "avoid"),
    (rf"\b(?:give|gives){_GAP} (?:wide berth|space|room|miss)\b", r"avoid\1"),
    (rf"\b(?:leave|leaves|left){_GAP} (?:alone|be|in peace|where it is|lying|behind)\b",
     r"avoid\1"),
    (rf"\b(?:keep|keeps|keeping|kept|stay\w*|steer\w*|remain\w*|back|get|want|hands|stand"
     rf"|rests?){_GAP}"
     r" (?:out|off|away|clear|outside|far|back(?= [,.]|$| from))\b", r"avoid\1"),
    (r"\b(?:away from|far from|outside|clear of)\b(?<!avoid away from)", "avoid"),
    (r"\bavoid((?: \w+){0,3}) avoid\b(?= (?:the|from|of))", r"avoid\1"),
    (r"\bun(scratched|harmed|hurt)\b", r"not \1"),
    (r"\b(?:keep|stay) from\b|(?<=and )(?:off|out of)(?= the)", "avoid"),
    (r"\b(?:way )?too (?:close|near)\b", "near"),
    (r"\bset foot\b", "go"),
    (r"\b(?:or else|otherwise|or (?=(?:you|it|i|he|she|they) (?:will|might|could|are)))",
     "because "),
)  # fmt: skip

PERMISSION = re.compile(
    r"\b(?:feel free|not (?:mind|care|matter|have to|must|need|required|necessary|bothered)"
    r"|no need|need not|(?:is|are) (?:\w+ly )?(?:fine|ok|okay|alright|optional)|up to you|idc"
    r"|if you (?:want|like|wish|must|need)|welcome to|free to|not saying|can not say|maybe not"
    r"|or not|yes no|not sure|no (?:preference|objection)|afraid to|hesitate)\b"
)
ALLOWING = re.compile(r"\b(?:may|allowed|permitted|(?:you|it|he|robot) can)\b")
BEYOND_THE_LANGUAGE = re.compile(
    r"\b(?:\d\w*|noon|yesterday|two|three|four|five|six|ten|twice|times|seconds|minutes?|hours?"
    r"|steps|fast\w*"
    r"|quick(?:ly|er|est)|slow\w*|speed|gently|quiet\w*|shortest|fewest|than|less|most|as possible"
    r"|every|each|all the(?! way)|always|whole time|entire time|forth|except|exactly|half|too \w+"
    r"|(?:stay|remain|stick|keep) (?:on|in|inside|to|near|next|close|by|with|within))\b"
)


WORDS = frozenset(
    re.findall(
        r"(?<![\\a-z])[a-z]{3,}",
        " ".join([PERMISSION.pattern, BEYOND_THE_LANGUAGE.pattern, *dict(_REWRITES)]),
    )
)


def plain(words: list[str]) -> str:
    text = " ".join(words)
    for pattern, replacement in _REWRITES:
        text = " ".join(re.sub(pattern, replacement, text).split())
    return text
