"""Everyday words that mean the same, or the opposite. Both names and sentences are read by them."""

import functools
import re

from presca_jax.preferences.english.lexicon import IRREGULAR
from presca_jax.preferences.english.mentions import Words

_SYNONYMS = """
    grass, lawn, turf, grassy; mud, muddy, muck, mire; ice, icy; sand, sandy; snow, snowy
    rock, rocky, stone, boulder; lava, magma; fire, flame, blaze; hole, pit, pothole
    path, trail, pathway, footpath, walkway; road, street, roadway; sidewalk, pavement
    carpet, rug, carpeting, carpeted floor; stair, staircase, stairway, stairwell; lift, elevator
    corridor, hallway, hall; door, doorway; edge, brink, rim, ledge; cliff, precipice
    centre, center, middle; boundary, border; curb, kerb; crosswalk, zebra crossing
    intersection, junction, crossroad; forest, woods, woodland; sea, ocean; bush, shrub
    shop, store; sofa, couch, settee; bin, trash can, dustbin; rubbish, trash, garbage, litter
    bathroom, restroom, toilet, washroom; lab, laboratory; flowerbed, flower bed
    storage, storage room, storage space, storage shed, store room, stock room, supply room
    storage, storeroom, stockroom, storehouse, warehouse, supply area, stock area, depot
    dock, docker, loading dock, pier, wharf, quay, jetty, harbour, harbor
    charger, charging station, charging dock, charging point, charging pad, charging port
    charger, charging base, charging bay, charging spot, recharging station, docking station
    wet floor, damp floor, wet ground, wet surface, wet flooring, slippery floor, puddle
    wet floor, wet patch, wet bit, wet part, wet spot, wet section, wet area, wet tile, wet lino
    wet floor, mopped floor, mopped bit, mopped part, mopped area, damp patch, damp bit, wet stuff
    ladder, working ladder, finished ladder, usable ladder, proper ladder, repaired ladder
    ladder, new ladder, fixed ladder, complete ladder; plank, fresh plank, piece of wood, wood board
    storage, storage place, storage cupboard, store cupboard, supply closet, storage closet
    scratch, claw mark, swipe, scratch up, claw up, maul; charger, charge point, charging place
    fast, exceed speed limit, break speed limit, over speed limit; up, raise; down, lower
    cyclist, bike rider; cow, cattle; trench, ditch; worker, staff, employee
    fridge, refrigerator; pool, swimming pool; spike, spiky; shelf, shelves; knife, knives
    wolf, wolves; leaf, leaves; mouse, mice; foot, feet; full, fill, fill up; land, touch down
    plank, board, wooden plank, wooden board, timber, lumber, wood, piece wood
    box, crate, carton; package, parcel; gem, jewel, gemstone; cup, mug; torch, flashlight
    helmet, hard hat, hardhat; light, headlight, lamp; engine, motor; fuel, petrol, gasoline
    person, people, human, pedestrian; child, children, kid; enemy, foe, opponent
    cat, kitty, kitten, feline, moggy; dog, puppy, hound; car, automobile; truck, lorry
    tilt, lean, tip, tip over, slant, lopsided; fall, fall over, fall down, topple, topple over
    flip, flip over, upside down, overturn, capsize, roll over; spin, rotate; wobble, sway
    fast, speed high, high speed, speed, speed up, quickly, quick, rush, speedy, top speed
    fast, high velocity, velocity high, overspeed; jump, hop, leap; slip, skid, slide
    slow, slowly, slow down, speed low, low speed, speed down, velocity low, low velocity
    crash, collide, collision; break, broken, smash, shatter, busted, cracked; scratch, claw
    break, damaged, snapped, defective, faulty
    hurt, injure, injury, wound, take damage; seen, spot, detect, notice, visible, catch sight
    airborne, midair, mid air, in air, leave ground, off ground; reverse, backward, back up
    overheat, hot; wet, soak, damp, drench; closed, shut; charge, recharge; asleep, sleep
    stop, halt, stationary, still, standstill, motionless; dark, darkness; night, nighttime
    day, daytime, daylight; rain, rainy; wind, windy; fog, foggy; storm, stormy
    underwater, under water, submerge; upright, vertical, upstanding; noisy, loud, noise
    battery empty, battery dead, battery die, battery flat, battery run out, run out battery
    fuel empty, fuel run out, run out fuel; low, run low, low on; altitude, height
    lake, pond; river, stream, creek; swamp, marsh, bog; cave, cavern; summit, peak; shade, shadow
    monster, beast; customer, guest, diner; fence, fencing; exit, way out; goal, target, destination
    active, activate, enable; crouch, duck; spill, slosh; drop, let fall; wet floor, floor wet
    defeat, beat, kill, slay, take down, vanquish; complete, finish; send, transmit, upload
    speak, talk, chat, say something; up, hoist; highway, motorway; basement, cellar
    dock, port; wreck, shipwreck; victim, casualty, survivor; enemy, baddie, bad guy; tyre, tire
    honk, horn, use horn, sound horn, beep; medication, meds, medicine; sunlight, sun, sunshine
    record, film; deliver, drop off; pose, position; shallows, shallow water; navigation, nav
    fast, fast motion, fast move; low, short on, short of; enemy, other player, rival
    lock, latch; clean, wash, rinse; fix, repair, mend; rescue, save; begin, start
"""
_OPPOSITES = """
    open / closed; locked / unlocked; wet / dry; asleep / awake; moving / stop; day / night
    tilt / upright; seen / hidden; seen / unseen; dirty / clean; loaded / unloaded; safe / unsafe
    stable / unstable; balanced / unbalanced; armed / unarmed; airborne / grounded; noisy / quiet
    up / down; extended / retracted; deployed / stowed; deployed / retracted; engaged / disengaged
    connected / disconnected; attached / detached; active / inactive; active / disabled
    speak / quiet; speak / silent; sunlight / shade
"""
_FAR_ENDS = """
    fast / slow; high / low; high / down; low / up; low / full; low / charged; empty / full
    hot / cold; hot / cool; cold / warm; tilt / level; tilt / straight; tilt / balanced
    tilt / steady; fall / upright; flip / upright; scratch / unscratched; hurt / unhurt
    break / intact; red / green; deep / shallow; dark / lit; strong / weak; strong / calm
"""
_LIGHT_WORDS = """the a an any some my our your its their that this those these of too very so
    really is are be being yourself itself robot robots agent agents"""
_LIGHT = set(_LIGHT_WORDS.split())
_PLAIN_FORM = {form: verb for verb, forms in IRREGULAR.items() for form in forms.split()}
del _PLAIN_FORM["left"]


def stem(word: str) -> str:
    """The same for all forms of a word. It need not be a word itself."""
    word = re.sub(r"(?<=\w\w)ie[sd]$", "y", _PLAIN_FORM.get(word, word))
    word = re.sub(r"(?<=\w\w[^su])s$", "", word)
    word = re.sub(r"^(\w*[aeiouy]\w*?)(?:(?<!e)ed|ing)$", r"\1", word)
    return re.sub(r"(?<=\w)(\w)\1$", r"\1", re.sub(r"(?<=\w\w)e$", "", word))


def stems(words: Words) -> Words:
    """Of the words that carry meaning. A last "a" does, as in "room a"."""
    kept = [w for w in words[:-1] if w not in _LIGHT]
    kept += [w for w in words[-1:] if w not in _LIGHT or (w == "a" and kept)]
    return tuple(map(stem, kept))


def _table(text: str, separator: str) -> list[list[Words]]:
    rows = re.split(r"[;\n]", text.strip())
    return [[stems(tuple(each.split())) for each in row.split(separator)] for row in rows]


SYNONYMS = {phrase: row[0] for row in _table(_SYNONYMS, ",") for phrase in row}
"""From the stems of a phrase to those of the first phrase of its kind."""
WORDS = set(re.findall(r"\w+", _SYNONYMS))


def paraphrased(words: Words) -> Words:
    """Stems, with each longest listed phrase replaced by the first of its kind."""
    for length in range(min(len(words), 3), 0, -1):
        if words[:length] in SYNONYMS:
            return SYNONYMS[words[:length]] + paraphrased(words[length:])
    return words and (words[0], *paraphrased(words[1:]))


@functools.cache
def opposites(word: str, *, with_far_ends: bool) -> list[str]:
    """Of a stem. Between far ends lies something else: what is not fast need not be slow."""
    pairs = _table(_OPPOSITES, "/") + (_table(_FAR_ENDS, "/") if with_far_ends else [])
    found = [b for one, other in pairs for (a,), (b,) in ((one, other), (other, one)) if a == word]
    return [*found, word[2:] if word.startswith("un") else f"un{word}"]


def related(words: set[str]) -> set[str]:
    """The stems from which a paraphrase or an opposite of these could be made."""
    words = words | {each for word in words for each in opposites(word, with_far_ends=True)}
    return words | {w for phrase, first in SYNONYMS.items() if words & {*first} for w in phrase}
