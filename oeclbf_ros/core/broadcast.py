"""The layout of the message that each drone sends at each step: a vector of float64.

A drone keeps its own state in the same vector, so one piece of code reads both itself and its
neighbours. A change of layout needs a new LABEL, because bags store these messages.
"""

import numpy as np

LABEL = "oeclbf_state_v1"

ID = 0
TIME = 1  # s, of the decision that this message reports

# The braking path, which safety rests on (see motion.py)
BODY = 2  # xyz of the reference
LEAD = 5  # xyz of the point that the reference follows
VELOCITY = 8  # xyz, of the lead
STRAY = 11  # m by which the measured tracking error exceeds the allowance

# Intent, which only guidance reads
GOAL = 12  # xyz
COURSE = 15  # xyz of the velocity that it steers for
STANCE = 18  # one of the values below
RANK = 19  # the higher has the right of way
LEADER = 20  # id of the drone that lent it its rank, or -1
LANE = 21  # LANE_POINTS times xyz: its way ahead, from LEAD on
LANE_POINTS = 3

# Its latest scan, for attention and for placing that scan in the world
SCAN_TIME = 30
SCAN_POSE = 31  # x, y, yaw
LANDMARKS = 34  # SECTORS times xy: the nearest hit of each sector
SECTORS = 8
NOWHERE = 1e6  # the coordinates of a sector without a hit

MODE = 50  # its `Mode`, for onlookers

SIZE = 51

FIXED = 0.0  # will not make way: held, failed, or flown by another method
PARKED = 1.0  # at its goal
MOVING = 2.0
ASKING = 3.0  # wants its lane cleared

NO_MESSAGES = np.zeros((0, SIZE))
