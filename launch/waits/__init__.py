"""What a user waits for, and where that time goes. `launch/benchmark_waits.py` runs these."""
