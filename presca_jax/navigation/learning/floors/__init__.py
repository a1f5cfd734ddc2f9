"""The estimator that reads only the revealed map: its network, its data and its training."""
