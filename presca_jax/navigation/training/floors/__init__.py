"""The recipe of the network that reads only the revealed map: its data and its losses."""
