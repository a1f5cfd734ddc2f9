"""What words say of the world, before it is known which concept they mean."""

import re
from typing import NamedTuple

Words = tuple[str, ...]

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
    equals doubt hurry duty general case fact point points penalty cost costs reward step steps
    moves m metre metres meter meters distance reason permission choice option emergency mood
    end start beginning future past limit limits rule rules advice word words order orders
    instruction instructions request thought opposite rest lot bit lots plenty purpose accident
    state situation position place places happens latter former bad dangerous danger risky unsafe
    usual wrong average speed pace course behalf worth mind eye
"""
NO_NOUNS = frozenset(_NO_NOUNS.split())
"""Never part of a new thing's name, since each would change what is asked, or makes an idiom."""


class Mention(NamedTuple):
    """`thing` is empty for a pronoun. `item` is what stands in the relation, if not the agent.

    With the relation "is", `thing` is a quality or an action, as in "the pole is leaning".
    """

    thing: Words
    relation: str = "any"
    item: Words = ()
    is_bare: bool = False
    """Nothing like "the" shows that it is a noun."""
    may_be_new: bool = True
    antecedent: Words = ()
    """What the item "it" stands for, unless that is the agent."""
    is_either: bool = False
    """The item "it" could be the antecedent as well as the agent."""
    is_verb: bool = False
    """So it may be about a machine or a place: "drill" for `drill_on`, "dock" for `at_dock`."""


IT = Mention(())


def is_noun(words: Words) -> bool:
    is_adverb_or_verb = re.search(r"...(?<!bel|jel|mil|mbl)ly$|..[^eb]ed$", words[-1])
    return not (is_adverb_or_verb or NO_NOUNS & set(words) or any(w[0].isdigit() for w in words))
