import presca_jax

run = presca_jax.run("teach", prefer="avoid in_storage_area", vocabulary="words")
print(run.summary)
print(presca_jax.run("evaluate", checkpoint=run.workdir, maps=100).result["preference_aligned"])
