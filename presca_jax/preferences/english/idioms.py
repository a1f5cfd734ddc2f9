"""Set phrases, rewritten as the few plain words that the grammar reads. Order matters."""

import re

_GAP = r"((?: (?!and\b|but\b|until\b)\w+){0,5}?)"
_POLITE = (
    r"if (?:it is |that is |at all )?(?:not too much \w+|possible|ok|okay|alright|all right|fine)"
    r"(?: with you)?|if you (?:can|could|would|please|do not mind|would not mind)(?: help it)?"
    r"(?= [,.?]|$| please)|(?:would|do) you mind|would you be so \w+ as to|is it too much to ask"
    r"|(?:would it be|is it) possible|(?:be|make) sure|see (?:to it )?that|how about|what about"
    r"|why (?:do )?not(?: you)?(?= \w)|do (?:me|us) a favou?r|any chance|i was wondering if"
    r"|(?:can|could|would|will) (?:you|we)|could (?:it|he|she|the robot)|try (?:to|and)"
)
_EMPTY = (
    r"no matter what|whatever (?:you do|it does|happens|it takes)|at (?:all|any) costs?"
    r"|without (?:fail|exception)|no (?:rush|worries|problem|exceptions?|excuses|offence|hurry)"
    r"|(?:i )?do not care how|at least once|at (?:some|any|one) (?:point|time|stage)|at all times"
    r"|sooner or later|going forward|from now on|as well|(?:in )?any order(?: is fine)?"
    r"|on (?:your|the|its|his) way(?: there)?|along the way|go ahead and|first of all(?= ,? ?do)"
    r"|i (?:think|guess|reckon|suppose|am afraid)|for (?:me|once|now)|right (?:away|now)"
    r"|no ifs.*?buts|of course|thank you|one (?:more )?thing|two things|\bnot even\b.*?(?= [,.]|$)"
)
_AVOID = (
    r"off limits|out of bounds|no go(?! (?:to|in|on|near|into))|no no|hard no|off the table"
    r"|no place for|no business|not an option|on hold|hold off|wait on|must wait|can wait"
    r"|keep out zone|get rid of|watch (?:out )?for|look out for|(?:be )?careful (?:of|with|around)"
    r"|(?:any|every)(?:where|thing) (?:but|except|other than)|(?:^|(?<=[,.] )|(?<=please ))mind"
    r"|(?:go|goes|going|drive|walk|steer|move|route|work|get|detour|way|path) (?:a?round|past)"
    r"|(?:can not|not) (?:stand|bear|abide)(?= (?:it|the|when|seeing))|sick of|tired of|fed up"
    r"|(?:upset|bother|annoy|worr)(?:s|ies)? me|(?:bad|terrible) idea"
)
_REWRITES = (
    (r"\b(\w+)(?: \1)+\b(?<!not not)(?<!no no)", r"\1"),
    (r"^.*\b(?:scratch that|no wait|i mean|seriously though)\b", ""),
    (rf"\b(?:{_EMPTY})\b", ""),
    (rf"\b(?:{_POLITE})\b", "please"),
    (r"\b(?:under|in|at|on|by) no (?:circumstances?|point|time|account|case|means)", "never"),
    (r"\b(?:(?:has|have|is|are|got|supposed|meant) to|had better|you better)\b", "must"),
    (r"\bis a must\b", "must be visited"),
    (r"\b(like|love|prefer|appreciate|hate|better|great|nice|happy|happier|good|best|grateful)"
     r"(?: it)? (?:if|when)\b", r"\1 please"),
    (r"\bwould rather\b|\brather(?= not| you| it)", "want"),
    (r"\b(?:instead of|rather than)\b", ", not"),
    (r"\b(?:prior to|ahead of|earlier than|sooner than|(?:must )?(?:precedes?|comes? before))\b",
     "before"),
    (r"\b(?:as long as|so long(?: as)?|during(?: that)?|any ?time|at the same time as)\b", "while"),
    (r"\b(?:at the same time|at once|simultaneously)\b", "together"),
    (r"\b(?:and )?(?:only then|then only|after that|afterwards?|followed by|and later)\b", "then"),
    (r"\buntil (?:such time as|the time|after)\b", "until"),
    (r"\b(?:stop|stops|stopping|drop|drops) (?:off |in )?(by|at|in|into|on|next|near)\b", r"go \1"),
    (r"\b(?:drop|drops|dropped|hand|handed)(?= .*\b(?:at|to)\b)(?<!your hand)(?<!in hand)", "put"),
    (r"\b(?:keep|stay) of\b", "keep off"),
    (rf"\b(?:{_AVOID})\b", "avoid"),
    (r"\b(?:keep|keeps|hold|maintain)(?: \w+){0,2} distance\b", "avoid"),
    (rf"\b(?:give|gives){_GAP} (?:wide berth|space|miss)\b", r"avoid\1"),
    (rf"\b(?:leave|leaves|left){_GAP} (?:alone|be|in peace|where it is|lying|behind)\b", r"avoid\1"),
    (rf"\b(?:keep|keeps|keeping|kept|stay\w*|steer\w*|remain\w*|back|get|hands|stand|rests?){_GAP}"
     r" (?:out|off|away|clear|outside|far)\b", r"avoid\1"),
    (r"\b(?:away from|far from|outside|clear of)\b(?<!avoid away from)", "avoid"),
    (r"\bavoid((?: \w+){0,3}) avoid\b(?= (?:the|from|of))", r"avoid\1"),
    (r"\bun(scratched|harmed|hurt)\b", r"not \1"),
    (r"\bset foot\b", "go"),
    (r"\b(?:or else|otherwise|or (?=(?:you|it|i|he|she|they) (?:will|might|could|are)))", "because "),
)  # fmt: skip

PERMISSION = re.compile(
    r"\b(?:feel free|not (?:mind|care|matter|have to|must|need|required|necessary|bothered)"
    r"|no need|need not|(?:is|are) (?:\w+ly )?(?:fine|ok|okay|alright|optional)|up to you|idc"
    r"|if you (?:want|like|wish|must|need)|welcome to|free to|not saying|can not say|maybe not"
    r"|or not|not sure|no (?:preference|objection)|afraid to|hesitate)\b"
)
ALLOWING = re.compile(r"\b(?:may|allowed|permitted|(?:you|it|he|robot) can)\b")
BEYOND_THE_LANGUAGE = re.compile(
    r"\b(?:\d+|two|three|four|five|six|ten|twice|times|seconds|minutes?|hours?|steps|fast\w*"
    r"|quick(?:ly|er|est)|slow\w*|speed|gently|quiet\w*|shortest|fewest|than|less|most|as possible"
    r"|every|each|all the(?! way)|always|whole time|forth|whenever|except|exactly|half|too \w+"
    r"|(?:stay|remain|stick|keep) (?:on|in|inside|to|near|next|close|by|with|within))\b"
)


def plain(words: list[str]) -> str:
    text = " ".join(words)
    for pattern, replacement in _REWRITES:
        text = " ".join(re.sub(pattern, replacement, text).split())
    return text
