import gymnasium
import numpy as np
import pytest

from presca_jax import PrescaError
from presca_jax.concepts import episode_files
from presca_jax.concepts.episode_files import read_recording
from tests.support import pond


def saved(tmp_path, **changes):
    arrays = pond.record(episodes=3) | changes
    np.savez(tmp_path / "a.npz", **{k: v for k, v in arrays.items() if v is not None})
    return str(tmp_path / "a.npz")


def test_no_step_spans_a_reset(tmp_path):
    episodes, labels = read_recording(saved(tmp_path))
    before, after, episode = episodes.history
    assert len(before) == 72 and (after == before + 1).all() and (after % 25 > 0).all()
    assert (episode == 1 + before // 25).all() and "fly_near" in labels
    np.testing.assert_array_equal(episodes.actions, pond.record(episodes=3)["actions"][before])


def test_flags_may_be_numbers_in_a_column_and_names_in_any_case(tmp_path):
    clean = read_recording(saved(tmp_path))
    first = pond.record(episodes=3)["is_first"][:, None].astype(np.float32)
    changes = {"is_first": None, "IS_FIRST": first, "Concepts/Fly-Far": first, "rewards": [1]}
    other = read_recording(saved(tmp_path, **changes))
    np.testing.assert_array_equal(other.episodes.history, clean.episodes.history)
    assert other.labels["fly_far"].sum() == 3


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"actions": np.zeros(74, int)}, "`actions` is int64 .74.. .* each of the 75 frames"),
        ({"actions": np.full(75, np.nan)}, "`actions`"),
        ({"actions": np.array(["up"] * 75)}, "`actions`"),
        ({"actions": None}, "no array `actions`"),
        ({"is_first": np.zeros(76, bool)}, "`is_first` is bool .76."),
        ({"is_first": np.arange(75)}, "`is_first`"),
        ({"is_first": np.ones(75, bool)}, "0 steps within episodes"),
        ({"frames": np.zeros((75, 3, 8, 8), np.uint8)}, "`frames` is uint8 .75, 3, 8, 8."),
        ({"frames": np.zeros((75, 8, 8, 3))}, "`frames` is float64"),
        ({"frames": np.zeros((75, 1, 600, 3), np.uint8)}, "512 pixels"),
        ({"frames": np.array([None, [1]], object)}, "`frames` is not a plain array"),
        ({"Concepts/Fly near": np.zeros(75, bool)}, "both `concepts/fly_near` and"),
        ({"concepts/wet": np.zeros(3, bool)}, "`concepts/wet`"),
    ],
)
def test_a_faulty_array_is_named(tmp_path, changes, message):
    with pytest.raises(PrescaError, match=message):
        read_recording(saved(tmp_path, **changes))


def test_what_is_no_recording_is_refused(tmp_path, monkeypatch):
    (tmp_path / "text.npz").write_text("frames")
    for name, message in {
        "text.npz": "not a whole",
        "gone.npz": "not exist",
        "": "no Minari",
    }.items():
        with pytest.raises(PrescaError, match=message):
            read_recording(str(tmp_path / name))
    monkeypatch.setattr(episode_files, "MAX_BYTES", 1000)
    with pytest.raises(PrescaError, match="limit"):
        read_recording(saved(tmp_path))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("key", [None, "pixels", "no image"])
def test_a_minari_data_set_reads_as_the_same_episodes(tmp_path, monkeypatch, key):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    arrays, image = pond.record(episodes=3), gymnasium.spaces.Box(0, 255, (36, 36, 3), np.uint8)
    space = gymnasium.spaces.Discrete(5)
    space = {None: image, "pixels": gymnasium.spaces.Dict(pixels=image, step=space)}.get(key, space)

    def episode(rows):
        frames, steps = arrays["frames"][rows], np.zeros(25, int)
        return minari.data_collector.EpisodeBuffer(
            observations={None: frames, "pixels": {"pixels": frames, "step": steps}}.get(
                key, steps
            ),
            actions=arrays["actions"][rows][:-1],
            rewards=[0.0] * 24,
            terminations=[False] * 24,
            truncations=[False] * 23 + [True],
            infos={"concepts": {"fly_near": arrays["concepts/fly_near"][rows]}},
        )

    buffers = [episode(slice(start, start + 25)) for start in (0, 25, 50)]
    spaces = {"observation_space": space, "action_space": gymnasium.spaces.Discrete(5)}
    minari.create_dataset_from_buffers("pond/frog-v0", buffers, jpeg_encoding=False, **spaces)
    if key == "no image":
        episodes = read_recording("pond/frog-v0").episodes
        assert not episodes.has_frames and episodes.observations(episodes.seen).shape == (75, 1)
        return
    clean = read_recording(saved(tmp_path))
    for name in ("pond/frog-v0", str(tmp_path / "pond" / "frog-v0")):
        episodes, labels = read_recording(name)
        np.testing.assert_array_equal(episodes.history, clean.episodes.history)
        np.testing.assert_array_equal(episodes.actions, clean.episodes.actions)
        np.testing.assert_array_equal(episodes.frames(episodes.seen), arrays["frames"])
        np.testing.assert_array_equal(labels["fly_near"], clean.labels["fly_near"])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("bare", [0, 1, 2])
def test_a_minari_episode_with_no_labels_is_left_out_for_the_rest(tmp_path, monkeypatch, bare):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    arrays, buffers = pond.record(episodes=3), []
    for number, rows in enumerate(np.split(np.arange(75), 3)):
        labels = {"fly_near": arrays["concepts/fly_near"][rows]}
        ends = {"terminations": [False] * 24, "truncations": [False] * 23 + [True]}
        buffers.append(
            minari.data_collector.EpisodeBuffer(
                observations=arrays["frames"][rows],
                actions=arrays["actions"][rows][:-1],
                rewards=[0.0] * 24,
                infos={} if number == bare else {"concepts": labels},
                **ends,
            )
        )
    spaces = {
        "observation_space": gymnasium.spaces.Box(0, 255, (36, 36, 3), np.uint8),
        "action_space": gymnasium.spaces.Discrete(5),
    }
    minari.create_dataset_from_buffers("pond/frog-v0", buffers, jpeg_encoding=False, **spaces)
    episodes, labels = read_recording("pond/frog-v0", "fly_near")
    is_kept = np.arange(75) // 25 != bare
    np.testing.assert_array_equal(episodes.frames(episodes.seen), arrays["frames"][is_kept])
    np.testing.assert_array_equal(labels["fly_near"], arrays["concepts/fly_near"][is_kept])
    assert len(episodes.actions) == 48 and len(read_recording("pond/frog-v0").episodes.seen) == 75


def test_frames_labelled_nan_are_left_out_and_no_step_spans_them(tmp_path):
    near = np.float32(pond.record(episodes=3)["concepts/fly_near"])
    near[10:12] = np.nan
    episodes, labels = read_recording(saved(tmp_path, **{"concepts/fly_near": near}), "fly_near")
    assert len(labels["fly_near"]) == 73 and len(episodes.actions) == 69
    assert 9 not in episodes.history.before
    near[20:] = np.nan
    with pytest.raises(PrescaError, match="with a label for fly_near"):
        read_recording(saved(tmp_path, **{"concepts/fly_near": near}), "fly_near")
