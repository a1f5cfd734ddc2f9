"""The commands that teach concepts and manage them."""

from presca_jax.cli.command import ADDRESS, PARTICIPANTS, Command, Flag

_ENV = Flag("env", "minecraft (default), cats, office, or package.module:factory")
_MAPS = Flag("maps", "a text file of Minecraft maps, or how many to generate")
_VOCABULARY = Flag("vocabulary", "a folder of concepts shared between runs")
_BACKBONE = Flag("backbone", "for photographs: a DINOv2 model's folder, or its name on the hub")
_TRUNK = Flag(
    "trunk", "the quick network's MobileNet: a folder, or its name on the hub", "distillation.trunk"
)
_ZONE = "TOP,LEFT,BOTTOM,RIGHT as shares of the frame: where the concept counts"
_ZONE_SHARE = "how much of the zone it must cover"
_EXPLORE_WITH = Flag(
    "explore_with",
    "package.module:function, a policy that plays beside random actions",
    "exploration.policy",
)
_REGION = (
    Flag("concept", "one that was learned from photographs"),
    Flag("vocabulary", "where it is stored: a vocabulary, or the workdir of learn"),
    Flag("version", "of the concept (default: the latest that is learned, or else the latest)"),
    _BACKBONE,
    Flag("zone", _ZONE),
    Flag("zone_share", _ZONE_SHARE),
    Flag(
        "patches",
        "about how many the backbone cuts a frame into; fewer are quicker",
    ),
)
_LANGUAGE_MODEL = Flag(
    "language_model", "matches words to concepts by meaning: a folder, a name on the hub, or none"
)
_LEARNING = (
    Flag("known", "the concept that the agent already recognises, or none"),
    Flag("causes", '"a -> b; b | c -> d", a file of such links, a .pddl domain, or none'),
    Flag("method", "frugal (default), paper, paper_cstar, or another that is registered"),
    Flag("teacher", "who answers: simulated (default), web, replay or package.module:factory"),
    Flag("participant", "a label for the person, kept with the answers"),
    Flag("replay", "a workdir whose settings and answers to start from"),
    *ADDRESS,
    PARTICIPANTS,
    Flag("teacher_error", "the chance that the simulated teacher's answer is wrong"),
    _EXPLORE_WITH,
    _BACKBONE,
    _VOCABULARY,
    _MAPS,
    Flag("sprites", "plain (default), textured, or a sprite sheet's PNG file"),
)

COMMANDS = (
    Command(
        "teach",
        "learn the concepts in a preference, and train an agent that follows it",
        (
            _ENV,
            Flag("prefer", 'the preference (default: "avoid in_storage_area")'),
            Flag("say", 'or: the same in plain English, such as "Stay out of storage"'),
            _LANGUAGE_MODEL,
            *_LEARNING,
            Flag(
                "baseline",
                "also train an untaught agent (default); --nobaseline does not",
                "agent.baseline",
                is_switch=True,
            ),
            Flag("max_questions", "the most questions that frugal asks", "frugal.max_questions"),
            Flag("allow_unsettled", "concepts that may steer although they are only a guess: A,B"),
            Flag("relearn", "learn a concept again although it is stored", is_switch=True),
        ),
    ),
    Command(
        "interpret",
        "read a wish in plain English, and say what it was taken to mean",
        (Flag("say", "the sentence"), _ENV, _VOCABULARY, _LANGUAGE_MODEL),
    ),
    Command(
        "learn",
        "learn one concept and store it, with no agent",
        (
            Flag("concept", "its name"),
            Flag("env", "minecraft, cats, office, or package.module:factory"),
            Flag(
                "frames",
                "or: a folder of photographs, a video, an .npz of episodes, a Minari data set",
            ),
            Flag(
                "masks", "a folder of masks, named as the photographs are, for a simulated teacher"
            ),
            Flag(
                "mask_value",
                "the concept's number, colour (R,G,B or #RRGGBB) or name there, or `any`",
            ),
            Flag("zone", _ZONE, "photos.zone"),
            Flag("zone_share", f"{_ZONE_SHARE} (default: 0.3)", "photos.zone_share"),
            Flag("max_questions", "the most questions to ask, the audit included (default: 80)"),
            *_LEARNING,
            _TRUNK,
            Flag("relearn", "start afresh, not from the stored version's answers", is_switch=True),
        ),
    ),
    Command(
        "detect",
        "find a concept in every frame: masks, overlays and a table",
        (
            Flag("frames", "a folder of photographs, one photograph, or a video"),
            *_REGION,
            Flag(
                "network", "quick or backbone (default: the quick one, if it agrees with the other)"
            ),
            Flag("every", "take one frame in so many (default: 1)"),
            Flag("coco", "also write the masks as COCO annotations", is_switch=True),
        ),
    ),
    Command(
        "distil",
        "give a concept from photographs a new quick network, for a camera or for rollouts",
        (
            Flag("env", "where it will be used: package.module:factory"),
            Flag("frames", "or: a folder of that camera's photographs, or a video"),
            *_REGION,
            _TRUNK,
            _EXPLORE_WITH,
        ),
    ),
    Command(
        "export",
        "write a concept's quick network as one ONNX file",
        (
            *_REGION,
            Flag("frames", "distil it anew, on this folder or video (default: use the stored one)"),
            _TRUNK,
        ),
    ),
    Command(
        "correct",
        "say that the agent misjudged a frame of its behaviour, and update the concept",
        (
            Flag("checkpoint", "the workdir of a teach or correct run"),
            Flag("episode", "the episode (map), counted from 0"),
            Flag("step", "the frame of that episode, counted from 0"),
            Flag("concept", "the concept that was misjudged, if several were taught"),
            Flag("max_questions", "the most further questions that frugal asks"),
            Flag("agent", "whose frame it is: after (default) or before the teaching"),
            Flag("explanation", "a workdir of explain, if the frame is of the plan shown there"),
            Flag("vocabulary", "where the new version goes (default: the teaching's)"),
        ),
    ),
    Command(
        "evaluate",
        "score a taught agent, or a navigation planner",
        (Flag("checkpoint", "a workdir, or the name of a shipped checkpoint"), _MAPS),
    ),
    Command(
        "vocabulary",
        "list, show or remove stored concepts",
        (_VOCABULARY,),
        words="[list | show NAME[@VERSION] | remove NAME]",
    ),
    Command(
        "causes",
        "list and draw the causal graph of a PDDL domain",
        (Flag("pddl", "the domain's file; minecraft.pddl is shipped"),),
    ),
    Command("check", "test that an environment keeps to the protocol", (_ENV,)),
    Command("report", "draw a finished run, or a sweep, into report/ inside its --workdir"),
)
