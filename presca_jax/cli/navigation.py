"""The commands that train, run and question the robot."""

from presca_jax.cli.command import Command, Flag

RESOLUTION = Flag("resolution", "metres per cell, for a file that does not say")
RADIUS = Flag("radius_m", "how far the robot keeps from walls, from 0.1 to 0.5 (default: 0.25)")
_MAP = (
    Flag("map", "an npz, ROS YAML, MovingAI .map or image file; or maze:N or office:N"),
    RESOLUTION,
    RADIUS,
)
CHECKPOINT = Flag(
    "checkpoint",
    "maze, building, floors or a robot's workdir (default: the one that suits the map)",
)
AVOIDING = (
    Flag("prefer", 'a preference over concepts that were taught, such as "avoid on_carpet"'),
    Flag("vocabulary", "where those concepts are: a vocabulary, or the workdir of teach"),
    Flag("allow_unsettled", "concepts that may steer though they are not `learned`, by name"),
)
_PLAN = Flag("plan", "a floor plan for the robot, in the map's frame; it may be out of date")
_ROBOT = Flag("robot", "map (default): the same for every checkpoint; or checkpoint: as trained")
_TASK = (
    CHECKPOINT,
    *_MAP,
    _ROBOT,
    Flag("start", "ROW,COL (default: a trip with a choice in it is picked)"),
    Flag("goal", "ROW,COL"),
    Flag("frame", "cells (default), or world: X,Y in metres in the map's frame"),
    *AVOIDING,
)
_DISTRIBUTED = (
    Flag("coordinator", "to share one run among processes: the HOST:PORT of process 0"),
    Flag("processes", "how many processes share the run"),
    Flag("process", "which of them this is, counted from 0"),
    Flag("local_devices", "its GPUs, such as 0,1 (default: an equal share of those it sees)"),
)
_QUESTION = (
    *_TASK,
    Flag("step", "the moment to ask about: the steps taken so far (default: its first choice)"),
    Flag("why_not", "the subgoal to ask about (default: the best way that really differs)"),
    Flag("properties", "how many beliefs may change, or all (default: 4)"),
    Flag("mode", "gradient (default), or minimal: the fewest and smallest changes"),
    Flag("form", "operator (default); full: the paper's sentence; abridged; or relational"),
    Flag("baseline", "what attribution compares with: grey (default), black or blurred"),
)
ON_BOARD = (
    Flag("checkpoint", "floors (default), or a robot's workdir"),
    Flag("radius_m", "the robot's radius (default: 0.2)", "navigator.radius_m"),
    _PLAN,
    Flag("prefer", 'ground to keep off or to visit, such as "avoid grass and visit dock"'),
    *AVOIDING[1:],
    Flag("zones", "mask files in ROS's map format, with commas; a zone has the name of its file"),
)

COMMANDS = (
    Command(
        "replay",
        "show what the robot would have chosen along a recorded drive, and why",
        (
            Flag("log", "a CARMEN log, a .bag or .mcap file, or the folder of a ROS 2 bag"),
            Flag("goal", "X,Y in metres (default: the drive's farthest place)"),
            Flag("every", "scans between decisions (default: 1)"),
            *ON_BOARD,
        ),
    ),
    Command(
        "train",
        "train the robot's subgoal network",
        (
            Flag("world", "where to train: maze (default), office, or a folder of maps"),
            Flag(
                "checkpoint", "floors, to adapt it to the maps in --world (default: start afresh)"
            ),
            RESOLUTION,
            RADIUS._replace(field="robot.radius_m"),
            Flag("properties", "how many properties a comparison trains: 4 (default), 0 or all"),
            *_DISTRIBUTED,
        ),
    ),
    Command(
        "evaluate",
        "score a taught agent, or a navigation planner",
        (
            Flag("episodes", "navigation: a CSV of maps, starts and goals"),
            Flag("count", "navigation: without a CSV, how many episodes to draw (default: 100)"),
            Flag(
                "planners",
                "navigation: any of learned,optimistic,oracle (the default), weighted, trusting "
                "and rescaled",
            ),
            Flag("step", "navigation: a training run's step number, best, or all"),
            *_MAP,
            _PLAN,
            _ROBOT,
            *AVOIDING,
            *_DISTRIBUTED,
        ),
    ),
    Command(
        "navigate",
        "send the robot across a map that it has not seen, and animate the run",
        (
            *_TASK,
            _PLAN,
            Flag("planner", "learned (default), optimistic, weighted, trusting or oracle"),
        ),
    ),
    Command(
        "explain",
        "ask the robot, or a taught agent, why it did not do something else",
        (
            *_QUESTION,
            _PLAN,
            Flag(
                "checkpoint",
                "maze, building, floors, or the workdir of any robot or teaching (default: the one "
                "that suits the map)",
            ),
            Flag("why_not", "a subgoal (default: another way); after teach, an action or concept"),
            Flag("episode", "after teach: the episode (map), counted from 0"),
        ),
    ),
    Command(
        "intervene",
        "correct one of the robot's choices, and save the result as a new checkpoint",
        (*_QUESTION, Flag("method", "anchored (default), or plain: the paper's form")),
    ),
    Command("map", "count a map's cells, and draw it with coordinates", _MAP),
)
