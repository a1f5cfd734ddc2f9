import csv
import shutil

import gymnasium
import jax
import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO

import presca_jax
from presca_jax import PrescaError, preferences
from presca_jax.concepts import Vocabulary
from presca_jax.concepts.learners.photos import detection
from presca_jax.concepts.queries.answer_log import AnswerLog, read_answers
from tests.concepts.test_photo_files import turned
from tests.concepts.test_video import write_video
from tests.support import scenes
from tests.support.answers import append

OWN, DISTILLING = "tests.support.scenes:Onlooker", {"frames": 64, "steps": 300}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = scenes.write_scenes(tmp_path_factory.mktemp("photos"), range(12))
    scenes.write_backbone(folder / "backbone")
    return folder


@pytest.fixture(scope="module")
def learn(home):
    def run(workdir, **settings):
        usual = {"concept": "grass", "frames": home / "frames", "backbone": home / "backbone"}
        if "teacher" not in settings:
            usual |= {"masks": home / "masks", "mask_value": scenes.GRASS}
        settings = usual | {"photos": scenes.QUICK, "max_questions": 20} | settings
        return presca_jax.run("learn", workdir=workdir, **settings)

    return run


@pytest.fixture(scope="module")
def learned(learn, home):
    return learn(home / "run", vocabulary=home / "words")


def asked(workdir):
    return [(each["source"], each["point"], each["answer"]) for each in read_answers(workdir)]


def test_a_region_is_learned_audited_and_found_in_a_new_frame_under_jit(learned, home):
    result = learned.result
    assert result["verdict"] == "learned" and result["iou"] > 0.85 and not result["warnings"]
    assert result["label_queries"] + result["patch_queries"] == 20
    assert result["audit"]["questions"] == 4 and "sure of an IoU" in learned.summary
    region = Vocabulary(home / "words").load("grass").classifier
    frame, classes = scenes.scene(100, 120, 160)
    mask = jax.jit(region.mask)(frame)
    assert scenes.iou(mask, classes == scenes.GRASS) > 0.85
    both = jax.vmap(region.probabilities)(np.stack([frame, frame[:, ::-1]]))
    assert both.shape == (2, 120, 160) and both.min() >= 0 and both.max() <= 1
    ((_, on_the_host),) = detection.detect_all(region, [frame])
    assert scenes.iou(on_the_host.probabilities > 0.5, mask) > 0.99
    assert presca_jax.report(learned.workdir)[1].read_text().count(".png") == 20


def test_a_users_teacher_resumes_undoes_and_replays(learn, tmp_path, monkeypatch):
    monkeypatch.setattr(scenes.Onlooker, "asked", [])
    whole = learn(tmp_path / "whole", teacher=OWN)
    first, *_, last = scenes.Onlooker.asked
    assert first.point is None and last.number == 19 and last.image.shape == (96, 128, 3)
    monkeypatch.setattr(scenes.Onlooker, "last", 9)
    for name in ("broken", "undone"):
        with pytest.raises(KeyboardInterrupt):
            learn(tmp_path / name, teacher=OWN)
    monkeypatch.setattr(scenes.Onlooker, "last", None)
    scenes.Onlooker.asked.clear()
    assert learn(tmp_path / "broken", teacher=OWN).result == whole.result
    assert asked(tmp_path / "broken") == asked(whole.workdir) and len(scenes.Onlooker.asked) == 11
    AnswerLog(tmp_path / "undone").undo(4)
    learn(tmp_path / "undone", teacher=OWN)
    assert len(asked(tmp_path / "undone")) == 21
    again = presca_jax.run("learn", workdir=tmp_path / "r", replay=whole.workdir, teacher="replay")
    assert again.result == whole.result


def test_a_short_try_is_stored_unsettled_and_the_next_goes_on_from_it(learn, home, tmp_path):
    short = learn(tmp_path / "a", max_questions=4, vocabulary=tmp_path / "words")
    assert short.result["verdict"] == "undecided" and len(asked(short.workdir)) == 4
    assert "at least 12 questions" in short.summary and short.result["confidence"] <= 0.5
    with pytest.raises(PrescaError, match="is `undecided`"):
        preferences.constrain(scenes.Lane(), "avoid grass", tmp_path / "words")
    found = presca_jax.run(
        "detect",
        workdir=tmp_path / "d",
        concept="grass",
        vocabulary=short.workdir,
        frames=home / "frames/0.png",
    )
    assert "only a best guess" in found.summary
    other = scenes.write_backbone(tmp_path / "other", 1)
    with pytest.raises(PrescaError, match="used another backbone"):
        learn(tmp_path / "b", vocabulary=tmp_path / "words", backbone=other)
    more = learn(tmp_path / "c", vocabulary=tmp_path / "words")
    assert more.result["verdict"] == "learned"
    assert len(Vocabulary(tmp_path / "words").load("grass").examples.labels) == 24


def test_learning_again_keeps_the_answers_the_zone_and_the_verdict(learn, home, tmp_path):
    words, zone = tmp_path / "words", {"zone": [0.5, 0.25, 1, 0.75], "zone_share": 0.6}
    first = learn(tmp_path / "a", vocabulary=words, photos=scenes.QUICK | zone).result
    more = learn(tmp_path / "b", vocabulary=words, max_questions=5, backbone=None).result
    assert len(Vocabulary(words).load("grass").examples.labels) == 25
    assert [more[key] for key in ("verdict", "audit", *zone)] == [
        *("learned", first["audit"]),
        *zone.values(),
    ]
    for entry in (each for each in read_answers(tmp_path / "a") if each["answer"] is True):
        append(tmp_path / "b", entry | {"answer": False, "purpose": "correction"})
    shutil.copytree(tmp_path / "a/questions", tmp_path / "b/questions", dirs_exist_ok=True)
    other = learn(tmp_path / "c", replay=tmp_path / "b", max_questions=5).result
    afresh = learn(tmp_path / "d", vocabulary=words, max_questions=5, relearn=True).result
    assert other["verdict"] == afresh["verdict"] == "undecided"
    settings = {"concept": "grass", "vocabulary": words, "frames": home / "frames/0.png"}
    assert presca_jax.run("detect", workdir=tmp_path / "e", **settings).result["version"] == 2


@pytest.mark.parametrize(
    ("settings", "verdict"),
    [
        ({"mask_value": 7}, "never_met"),
        ({"teacher": "tests.support.scenes:Unsure"}, "unanswered"),
        ({"teacher_error": 0.5}, "undecided"),
    ],
)
def test_what_cannot_be_learned_says_so(learn, tmp_path, settings, verdict):
    result = learn(tmp_path, max_questions=40, **settings).result
    assert result["verdict"] == verdict
    assert ("failure" in result) == (len(asked(tmp_path)) <= 25) == (verdict != "undecided")


def test_corrections_that_change_the_audited_mask_withdraw_the_verdict(learn, learned, tmp_path):
    workdir = shutil.copytree(learned.workdir, tmp_path / "run")
    for entry in read_answers(workdir):
        if entry["answer"] is True:
            append(workdir, entry | {"answer": False, "purpose": "correction"})
    result = learn(tmp_path / "again", replay=workdir).result
    assert result["verdict"] == "undecided" and "corrections changed" in result["doubt"]


def test_a_few_frames_never_settle_it(learn, tmp_path):
    folder = scenes.write_scenes(tmp_path, range(3))
    result = learn(tmp_path / "run", frames=folder / "frames").result
    assert result["verdict"] == "undecided" and "under 8 frames" in result["doubt"]


def test_wrong_and_unsure_answers_are_tolerated(learn, tmp_path):
    result = learn(tmp_path, max_questions=40, teacher_error=0.1, teacher_unsure=0.2).result
    assert result["iou"] > 0.8


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"teacher": "simulated"}, "--teacher=web, or give --masks"),
        ({"method": "paper"}, "method does not apply to photographs"),
        ({"frames": None, "env": "cats"}, "is for a folder of photographs"),
        ({"photos": {"zone": [0.9, 0, 0.1, 1]}}, "top above bottom"),
        ({"backbone": "./absent"}, "is no folder"),
    ],
)
def test_mistakes_are_refused_before_any_question(learn, tmp_path, settings, cause):
    with pytest.raises(PrescaError, match=cause):
        learn(tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()


def detect(home, workdir, frames, **settings):
    settings |= {"concept": "Grass", "vocabulary": home / "words", "frames": frames}
    return presca_jax.run("detect", workdir=workdir, **settings)


def test_detecting_in_a_folder_as_people_have_them(learned, learn, home, tmp_path):
    frames = tmp_path / "frames"
    (frames / "day 2").mkdir(parents=True)
    truth = {"=a.JPG": scenes.scene(0), "day 2/b.webp": scenes.scene(51, 150, 200)}
    truth |= {"c.png": scenes.scene(52), "c.jpg": scenes.scene(53)}
    for name, (frame, _) in truth.items():
        Image.fromarray(frame).save(frames / name)
    image, options = turned()
    image.save(frames / "=a.JPG", **options)
    shutil.copy(frames / "c.jpg", frames / "caf\udce9.jpg")
    (frames / "notes.txt").write_text("no frame")
    (frames / "cut.jpg").write_bytes((frames / "c.jpg").read_bytes()[:900])
    run = detect(home, tmp_path / "run", frames, coco=True, zone=[0.5, 0, 1, 0.2])
    assert run.result["frames"] == 4 and "cut.jpg cannot be read" in run.summary
    assert "not UTF-8" in run.summary
    with (run.workdir / "detections.csv").open() as file:
        rows = {row["source"].lstrip("'"): row for row in csv.DictReader(file)}
    names = ["masks/=a.png", "masks/c.jpg.png", "masks/c.png.png", "masks/day 2/b.png"]
    assert [row["mask"] for row in rows.values()] == names
    coco = COCO(run.workdir / "coco.json")
    for annotation in coco.anns.values():
        name = coco.imgs[annotation["image_id"]]["file_name"]
        mask, grass = (
            np.asarray(Image.open(run.workdir / rows[name]["mask"])) > 0,
            truth[name][1] == 2,
        )
        assert scenes.iou(mask, grass) > 0.85 and (run.workdir / rows[name]["overlay"]).exists()
        assert rows[name]["holds"] == str(int(grass[-1, 0]))
        assert annotation["area"] == mask.sum() and annotation["bbox"][1] == mask.any(1).argmax()
    assert len(coco.anns) == 4


def test_detecting_resumes_at_the_next_frame(learned, home, tmp_path):
    whole = detect(home, tmp_path, home / "frames").result
    lines = (tmp_path / "detections.jsonl").read_text().splitlines(keepends=True)
    (tmp_path / "detections.jsonl").write_text("".join(lines[:10]))
    (tmp_path / "result.json").unlink()
    shutil.rmtree(tmp_path / "masks")
    assert detect(home, tmp_path, home / "frames").result == whole
    assert {path.stem for path in (tmp_path / "masks").iterdir()} == {"9", "10", "11"}


def test_a_video_is_learned_from_and_detected_in(learned, learn, home, tmp_path):
    write_video(tmp_path / "drive.mp4", "h264", range(12))
    run = detect(home, tmp_path / "found", tmp_path / "drive.mp4", every=5)
    names = sorted(path.name for path in (run.workdir / "masks").iterdir())
    assert names == ["000000.png", "000005.png", "000010.png"]
    (tmp_path / "masks").mkdir()
    for number in range(12):
        Image.new("L", (64, 48), 2 * (number > 5)).save(tmp_path / f"masks/{number:06}.png")
    settings = {"frames": tmp_path / "drive.mp4", "masks": tmp_path / "masks"}
    assert learn(tmp_path / "run", **settings).result["iou"] > 0.5


def test_the_backbone_may_move_but_not_change(learned, home, tmp_path):
    moved = shutil.copytree(home / "backbone", tmp_path / "moved")
    assert detect(home, tmp_path / "a", home / "frames/1.png", backbone=moved).result["frames"] == 1
    other = scenes.write_backbone(tmp_path / "other", 1)
    with pytest.raises(PrescaError, match=f"of digest {learned.result['backbone_digest']}"):
        detect(home, tmp_path / "b", home / "frames/1.png", backbone=other)


class GymLane(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(3)
    render_mode, lane = "rgb_array", scenes.Lane()

    def reset(self, *, seed=None, options=None):
        self.state = self.lane.reset(None)
        return 0, {}

    def step(self, action):
        self.state, reward, done = self.lane.step(None, self.state, action)
        return 0, float(reward), bool(done), False, {}

    def render(self):
        return np.asarray(self.lane.render(self.state))


def costs_straight_on(vocabulary):
    env = preferences.constrain(GymLane(), "avoid grass", vocabulary)
    env.reset()
    ours = preferences.constrain(scenes.Lane(), "avoid grass", vocabulary)
    state, step, costs = ours.reset(key := jax.random.key(0)), jax.jit(ours.step), []
    for _ in range(6):
        state, _, _ = step(key, state, 0)
        costs.append(env.step(0)[4]["cost"])
        assert ours.cost(state) == costs[-1]
    return costs


@pytest.mark.slow
def test_a_region_is_a_preference_through_its_backbone(learned, home):
    assert costs_straight_on(home / "words") == [0, 1, 1, 1, 0, 0]


@pytest.mark.slow
def test_a_distilled_region_needs_no_backbone_and_keeps_its_mask(learned, home, tmp_path):
    words = shutil.copytree(home / "words", tmp_path / "words")
    settings = {"concept": "grass", "vocabulary": words, "distillation": DISTILLING}
    run = presca_jax.run(
        "distil", workdir=tmp_path / "a", env="tests.support.scenes:Lane", **settings
    )
    assert run.result["agreement"]["share"] > 0.9 and not run.result["warnings"]
    away = (home / "backbone").rename(home / "away")
    try:
        assert costs_straight_on(words) == [0, 1, 1, 1, 0, 0]
    finally:
        away.rename(home / "backbone")
    frame, classes = scenes.scene(100)
    assert (
        scenes.iou(
            Vocabulary(words).load("grass").classifier.with_backbone().mask(frame), classes == 2
        )
        > 0.85
    )
    settings["distillation"] = DISTILLING | {"trunk": str(scenes.write_trunk(tmp_path / "trunk"))}
    run = presca_jax.run("distil", workdir=tmp_path / "b", frames=home / "frames", **settings)
    assert run.result["version"] == 3 and run.result["agreement"]["iou"] > 0.85


@pytest.mark.slow
def test_teaching_distils_it_and_the_agent_keeps_off(learned, home, tmp_path):
    run = presca_jax.run(
        "teach",
        workdir=tmp_path / "run",
        env="tests.support.scenes:Lane",
        prefer="avoid grass",
        vocabulary=home / "words",
        exploration={"steps": 2000},
        distillation=DISTILLING,
    )
    result = run.result
    assert result["label_queries"] == 0 and "agrees with the backbone" in run.summary
    assert (result["baseline"]["preference_aligned"], result["preference_aligned"]) == (0, 1)
    again = presca_jax.run("evaluate", workdir=tmp_path / "again", checkpoint=run.workdir)
    assert again.result["preference_aligned"] == 1
    why = presca_jax.run(
        "explain", workdir=tmp_path / "why", checkpoint=run.workdir, step=1, why_not="forward"
    )
    assert why.result["text"]
    with pytest.raises(PrescaError, match="learned from photographs"):
        presca_jax.run("correct", workdir=tmp_path / "c", checkpoint=run.workdir, step=1)
