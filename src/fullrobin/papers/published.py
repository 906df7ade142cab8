"""What Kovalerchuk, Todd and Henderson (2000) report for their weekly data, as printed."""

from fullrobin.coordinator.roundrobin.findings.summary import TrainTest

SUBSETS = 1023
TOLERANCE = 0.03
COUNTS = {
    0.035: TrainTest(both_pass=837, train_only=6, test_only=3, both_fail=167),
    0.03: TrainTest(both_pass=686, train_only=24, test_only=24, both_fail=289),
    0.02: TrainTest(both_pass=115, train_only=31, test_only=22, both_fail=845),
}
"""Tables 1 and 3. The first and last sum to 1,013, not 1,023."""

PASSING_SHARES = {0.035: 0.82, 0.03: 0.67, 0.02: 0.11}
TRAININGS_WITH_PRUNING = 250

NESTED = {
    "0000001000": False,
    "0000001001": False,
    "0000001011": False,
    "0000011011": True,
    "0000111011": True,
    "0001111011": True,
    "0011111011": True,
    "0111111011": True,
    "1111111011": True,
}
"""Table 2: whether each subset passed. Its training and test results agree throughout."""

MINUTES = {"mixed": ("15-20", "4-6"), "all pass": ("10", "3.5")}
"""Table 4, with pruning: without threads, and with 1,023 of them on the one processor."""

PREPARATION_SHARES = {"0000011111": 0.415, "0000000001": 0.364, "1111111111": 0.178}
"""Table 5."""
