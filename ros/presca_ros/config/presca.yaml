# Any setting of `presca ros`, by its name for --set. A flag wins over this file.
/**/presca:
  ros__parameters:
    checkpoint: floors
    base_frame: base_link
    # plan: /path/to/floor_plan.yaml
    # prefer: avoid grass
    # vocabulary: /path/to/words
    navigator:
      radius_m: 0.2
