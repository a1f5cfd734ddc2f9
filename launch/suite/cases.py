"""The suite's concepts, and which half of the environments each belongs to.

The learner is designed on `DESIGN`. `REPORT` is only reported on.
"""

RELATION, PLACE, COUNT, SHAPE, COLOUR = "relation", "place", "count", "shape", "colour at a place"

DESIGN = {
    "space_invaders": {"alien_in_column": RELATION, "bullet_overhead": RELATION},
    "breakout": {"ball_near": RELATION, "ball_to_the_left": RELATION, "ball_falling": SHAPE},
    "asterix": {"enemy_in_row": RELATION, "gold_near": RELATION, "two_enemies": COUNT},
    "freeway": {"car_beside": RELATION, "car_in_next_lane": RELATION, "on_the_road": PLACE},
    "frozen_lake": {"near_hole": RELATION, "hole_in_row": RELATION, "facing_left": SHAPE},
    "lava_crossing": {"facing_lava": RELATION, "next_to_lava": RELATION, "facing_east": SHAPE},
    "craftax": {"facing_tree": RELATION, "water_near": RELATION, "cow_in_sight": COUNT},
    "pong": {"ball_above_paddle": RELATION, "ball_close": RELATION, "paddle_high": PLACE},
    "highway": {"car_ahead": RELATION, "in_top_lane": PLACE, "car_alongside": RELATION},
    "cart_pole": {"leaning_right": SHAPE, "tilted": SHAPE, "left_of_centre": PLACE},
    "acrobot": {"elbow_bent": SHAPE, "tip_to_the_right": PLACE, "tip_raised": PLACE},
    "tennis": {"opposite_opponent": RELATION, "near_net": PLACE, "ball_close": RELATION},
    "atari_invaders": {"at_the_left": PLACE, "left_of_invaders": RELATION, "under_fire": RELATION},
    "pendulum": {"above_the_pivot": PLACE, "nearly_level": SHAPE},
    "pinball": {"ball_in_lower_part": PLACE, "ball_on_the_left": PLACE},
    "glider": {
        "banked": SHAPE,
        "turned_left": SHAPE,
        "by_the_balloon": RELATION,
        "near_a_side": PLACE,
    },
    "strider": {
        "stooping": SHAPE,
        "squatting": PLACE,
        "near_foot_behind": RELATION,
        "long_stride": RELATION,
    },
}
REPORT = {
    "taxi": {"carrying": COUNT, "wall_to_the_right": RELATION, "near_destination": RELATION},
    "cliff_walking": {"beside_cliff": RELATION, "in_top_row": PLACE, "near_start": RELATION},
    "door_key": {"facing_wall": RELATION, "holding_key": COUNT, "next_to_door": RELATION},
    "obstacles": {"ball_in_front": RELATION, "ball_near": RELATION, "facing_south": SHAPE},
    "lunar_lander": {"between_flags": RELATION, "tilted": SHAPE, "low": PLACE},
    "walker": {"leaning_back": SHAPE, "crouching": PLACE, "dark_foot_ahead": RELATION},
    "merge": {"in_top_lane": PLACE, "car_ahead": RELATION, "beside_slip_road": COLOUR},
    "boxing": {"in_reach": RELATION, "above_opponent": RELATION, "at_left_rope": PLACE},
    "atari_breakout": {"ball_low": PLACE, "ball_to_the_right": RELATION, "in_a_corner": PLACE},
}
HALVES = {"design": DESIGN, "report": REPORT}
ON_A_GRID = {"space_invaders", "breakout", "asterix", "freeway", "frozen_lake", "lava_crossing"}
ON_A_GRID |= {"craftax", "taxi", "cliff_walking", "door_key", "obstacles"}
