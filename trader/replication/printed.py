"""The numbers printed in the paper.

J. Andrew Howe and Hamparsum Bozdogan, "Predictive Subset VAR Modeling Using the Genetic Algorithm
and Information Complexity", European Journal of Pure and Applied Mathematics 3(3), 2010, 382-405.
"""

from models.subset.criteria import CriterionName

# Table 1, row by row above the diagonal.
CORRELATIONS = [
    *(0.736, 0.613, 0.702, 0.693, -0.107),
    *(0.881, 0.935, 0.924, -0.158),
    *(0.886, 0.877, -0.231),
    *(0.869, -0.151),
    -0.179,
]

# Section 5.1. One row per equation; the columns are both series at lag 1, then at lag 2.
TRUE_COEFFICIENTS = [[-0.2800, 0.0215, -0.2785, -0.4081], [-0.5496, 0.2854, -0.0144, 0.1809]]
TRUE_COVARIANCE = [[0.09, 0.05], [0.05, 0.04]]

# Table 3, by sample size, laid out like the true coefficients.
ESTIMATES = {
    200: [[-0.33, 0.13, -0.15, -0.50], [-0.62, 0.36, 0.01, 0.22]],
    1000: [[-0.32, 0.084, -0.21, -0.43], [-0.58, 0.33, 0.05, 0.14]],
}

# Table 4, by sample size, in the order of CRITERIA.
CRITERIA: list[CriterionName] = ["aic", "sbc", "icomp", "icomp-misp", "icomp-peu"]
HIT_RATES = {
    50: [18.5, 13.8, 13.1, 2.7, 12.1],
    200: [49.5, 87.9, 59.8, 84.8, 77.6],
    500: [49.7, 99.2, 62.0, 94.7, 84.8],
}
AVERAGE_SIZES = {
    50: [4.24, 2.96, 3.96, 2.45, 3.27],
    200: [4.67, 3.95, 4.46, 3.99, 4.13],
    500: [4.68, 4.01, 4.49, 4.05, 4.17],
}

# Table 5: the score, the saturated model's score, and the percentage of coefficients dropped.
TOP_FIVE = [
    (-299.83, -272.85, 61.1),
    (-295.08, -272.35, 44.5),
    (-286.94, -257.26, 61.1),
    (-284.28, -256.56, 61.1),
    (-266.46, -240.98, 61.1),
]

# Table 6, by step: subset and saturated for the first series, then for the second.
SIMULATION_MSE = {
    10: (0.0652, 0.0675, 0.0325, 0.0337),
    20: (0.0687, 0.0701, 0.0321, 0.0330),
    30: (0.0664, 0.0687, 0.0326, 0.0339),
    40: (0.0675, 0.0699, 0.0331, 0.0341),
    50: (0.0674, 0.0696, 0.0334, 0.0346),
    60: (0.0656, 0.0690, 0.0320, 0.0335),
    70: (0.0711, 0.0729, 0.0339, 0.0349),
    80: (0.0645, 0.0669, 0.0315, 0.0327),
    90: (0.0652, 0.0670, 0.0319, 0.0329),
    100: (0.0684, 0.0699, 0.0333, 0.0340),
}

# Table 7, by equation.
COEFFICIENTS = {
    "DJ20": {
        "const": 8.13,
        "MID(1)": 0.459,
        "NDX(1)": 0.797,
        "RUT(1)": -4.267,
        "XAU(3)": -3.555,
        "MID(4)": 4.454,
        "NDX(4)": 0.401,
        "RUT(4)": -4.938,
        "SPX(4)": -1.824,
        "XAU(5)": -6.665,
    },
    "MID": {
        "MID(3)": 0.157,
        "RUT(3)": -0.192,
        "SPX(3)": -0.017,
        "NDX(4)": -0.014,
        "RUT(4)": 0.025,
        "XAU(4)": 0.174,
        "MID(5)": 0.009,
    },
    "NDX": {"XAU(2)": 0.332, "DJ20(4)": 0.079, "RUT(4)": -0.47, "XAU(4)": -0.635, "RUT(5)": 0.322},
    "RUT": {"SPX(1)": -0.022, "RUT(2)": 0.133, "XAU(2)": -0.022, "DJ20(4)": -0.007},
    "SPX": {
        "MID(1)": -0.039,
        "NDX(2)": 0.049,
        "RUT(2)": 0.386,
        "SPX(2)": -0.347,
        "RUT(3)": -0.087,
        "XAU(4)": 0.155,
        "RUT(5)": -0.058,
        "SPX(5)": 0.021,
        "XAU(5)": -0.393,
    },
    "XAU": {"MID(1)": -0.008, "NDX(3)": -0.012, "XAU(4)": 0.064},
}

# Table 8: the score, and the percentage gained in and out of sample. The first is Table 7's model.
BEST_SEVEN = [
    (-4284.11, -3.14, 17.14),
    (-4283.64, 7.40, 18.16),
    (-4277.51, 3.49, 5.95),
    (-4277.35, 0.09, 13.38),
    (-4276.85, 13.33, 15.65),
    (-4275.28, 3.27, 24.73),
    (-4274.25, 10.64, 28.25),
]

# Section 5.2: the index's percentage in and out of sample; of 100 replications, how many beat it
# in sample, beat it out of sample, and lost money out of sample; the size of AIC's best model.
INDEX_GAINS = (-0.40, -15.28)
REPLICATION_COUNTS = (90, 100, 15)
AIC_SIZE = 82

# Table 9, by step: subset and saturated, for the S&P 500.
INDEX_MSE = {
    10: (154.2658, 322.3142),
    20: (146.0149, 303.9236),
    30: (148.3140, 309.1208),
    40: (149.6718, 305.8698),
    50: (148.4665, 309.1991),
    60: (151.9430, 311.2008),
    70: (155.3841, 310.0720),
    80: (149.8774, 311.3456),
    90: (151.9360, 309.3476),
    100: (153.6293, 317.7458),
}
