from presca_jax.navigation.training import store


def test_runs_that_share_a_folder_divide_its_shards(tmp_path):
    a, b, c = shards = [(tmp_path / "shared" / f"{name}.npz", range(1)) for name in "abc"]
    first, second = store._each_alone(shards, 1), store._each_alone(shards, 2)
    assert [next(first), next(second)] == [[a], [b, c]]
    first.close()  # as when its process dies: the other run takes over its shard
    assert list(second) == [[a]]
