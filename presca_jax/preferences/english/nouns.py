"""What is known of the words that name things."""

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
    equals doubt hurry duty general case fact
"""
NO_NOUNS = frozenset(_NO_NOUNS.split())
"""Never part of a thing's name, since each would change what is asked, or makes an idiom."""

SYNONYMS = {
    "storage area": """storage (room | space | place | shed)? | (store | stock | supply) (room
        | area) | storeroom | stockroom | storehouse | warehouse | depot""",
    "plank": "(wood | wooden)? (plank | board) | (piece of)? (wood | timber | lumber)",
    "broken ladder": """old? (broken | broke | busted | damaged | cracked | faulty | snapped
        | defective) ladder""",
    "ladder": "(working | finished | good | usable | functional | intact) ladder",
    "docker": "loading? dock | pier | wharf | quay | jetty | harbour | harbor",
    "cat": "kitty | kittie | kitten | feline | moggy | moggie | pussycat",
    "scratched": "single? scratch | clawed | (claw | scratch) mark",
    "carpet": "rug | carpeting | carpeted (floor | area | room)",
    "wet floor": """(wet | damp | slippery | freshly? mopped) (floor | ground | surface | area
        | lino) | wet flooring | puddle | spill | spillage""",
    "charger": """(charging | recharging | charge | docking) (station | dock | point | pad | port
        | base | bay | spot) | charging area?""",
}
"""Whole phrases, in the singular, for the things of the worlds that ship."""
