"""The plain genetic algorithm of the paper's Table 2, kept for replication.

The table leaves three things open. Here half the bits start switched on, the best model always
survives, and a mutation rate of 0.25 means that a quarter of the children have each bit flipped
with probability 0.25.
"""

import math

import numpy as np

from models.forecaster import Floats
from models.subset.scorer import Scorer, score_masks
from models.subset.search_state import Found
from models.subset.space import Mask, Space

GENERATIONS = 100
POPULATION = 100
CROSSOVER = 0.75
MUTATION = 0.25


def paper_search(scorer: Scorer, space: Space, seed: int, effort: float, keep: int) -> Found:
    """Run `effort` times the paper's 100 generations."""
    random = np.random.default_rng(seed)
    population = random.random((POPULATION, len(space.genes))) < 0.5
    known: dict[bytes, float] = {}
    history = []
    for _ in range(math.ceil(effort * GENERATIONS)):
        keys = [chromosome.tobytes() for chromosome in population]
        new = {key: place for place, key in enumerate(keys) if key not in known}
        new_scores = score_masks(scorer, space.masks(population[list(new.values())]))
        known.update(zip(new, new_scores.tolist(), strict=True))
        scores = np.array([known[key] for key in keys])
        history.append(scores.min())
        population = _next_generation(population, scores, random)

    best = [key for key in sorted(known, key=known.__getitem__)[:keep] if known[key] < math.inf]
    chromosomes = np.frombuffer(b"".join(best), bool).reshape(len(best), len(space.genes))
    scores = np.array([known[key] for key in best])
    return Found(space.masks(chromosomes), scores, np.array(history), len(known))


def _next_generation(population: Mask, scores: Floats, random: np.random.Generator) -> Mask:
    genes, pairs = population.shape[1], POPULATION // 2
    ranked = population[np.argsort(scores, kind="stable")]
    fitness = np.arange(POPULATION, 0, -1)
    mothers, fathers = ranked[random.choice(POPULATION, (2, pairs), p=fitness / fitness.sum())]
    cuts = random.integers(1, max(genes, 2), (pairs, 1))
    swapped = (np.arange(genes) >= cuts) & (random.random((pairs, 1)) < CROSSOVER)
    exchange = (mothers ^ fathers) & swapped
    children = np.concatenate((mothers ^ exchange, fathers ^ exchange))
    mutants = np.flatnonzero(random.random(POPULATION) < MUTATION)
    children[mutants] ^= random.random((len(mutants), genes)) < MUTATION
    children[0] = ranked[0]
    return children
