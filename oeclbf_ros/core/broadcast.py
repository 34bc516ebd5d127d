"""The layout of the message that each drone sends at each step: a vector of float64.

A drone keeps its own state in the same vector, so one piece of code reads both itself and its
neighbours. A change of layout needs a new LABEL, because bags store these messages.
"""

import numpy as np

LABEL = "oeclbf_state_v1"

ID = 0
TIME = 1  # s, of the decision that this message reports
MODE = 2  # its `Mode`, for onlookers

# The braking path, which safety rests on (see motion.py)
BODY = 3  # xyz of the reference
GUIDE = 6  # xyz of the point that the body follows
LEAD = 9  # xyz of the point that the guide follows
VELOCITY = 12  # xyz, of the lead
STRAY = 15  # m by which the measured tracking error exceeds the allowance

# Intent, which only guidance reads
GOAL = 16  # xyz
COURSE = 19  # xyz of the velocity that it steers for
STANCE = 22  # one of the values below
RANK = 23  # the higher has the right of way
LEADER = 24  # id of the drone that lent it its rank, or -1
WIDTH = 25  # m that others should keep from its lane
LANE = 26  # LANE_POINTS times xyz: its way ahead, from LEAD on
LANE_POINTS = 3

# Its latest scan, for attention and for placing that scan in the world
SCAN_TIME = 35
SCAN_POSE = 36  # x, y, yaw
LANDMARKS = 39  # SECTORS times xy: the nearest hit of each sector
SECTORS = 8
NOWHERE = 1e6  # the coordinates of a sector without a hit

SIZE = 55

FIXED = 0.0  # will not make way: held, failed, or flown by another method
PARKED = 1.0  # at its goal
MOVING = 2.0
ASKING = 3.0  # wants its lane cleared

NO_MESSAGES = np.zeros((0, SIZE))
