"""User options for feature selection."""

from dataclasses import dataclass

from hea_core.errors import HeaError

METHOD_NAMES = frozendict(
    rfe="Recursive elimination",
    forward="Forward",
    backward="Backward",
    genetic="Genetic",
    embedded="Embedded importance",
    exhaustive="Every subset",
)
POPULATION_LIMITS = (4, 500)
GENERATION_LIMITS = (1, 500)
FOLD_LIMITS = (2, 50)


@dataclass(frozen=True)
class Options:
    """Options for `select_features`, `nested_errors` and `stability`.

    Args:
        pool: The candidates: a name in `FEATURE_SETS`, or feature keys.
        methods: Keys of `METHOD_NAMES`. None runs every method that the algorithm supports.
        prune_above: Before selection, remove one of each pair of candidates whose Pearson |r|
            exceeds this value. None disables pruning.
        population: Number of individuals in the genetic search.
        generations: Number of generations in the genetic search.
        folds: Number of cross-validation folds. None uses the same folds as the study's scores.
    """

    pool: str | tuple[str, ...] = "film paper"
    methods: tuple[str, ...] | None = None
    prune_above: float | None = None
    population: int = 30
    generations: int = 20
    folds: int | None = None

    def __post_init__(self) -> None:
        if self.methods is not None and not self.methods:
            raise HeaError("Choose at least one selection method.")
        for method in self.methods or ():
            if method not in METHOD_NAMES:
                expected = ", ".join(METHOD_NAMES)
                raise HeaError(f"Unknown selection method {method!r}; expected one of {expected}.")
        if self.prune_above is not None and not 0 < self.prune_above < 1:
            raise HeaError(
                f"The pruning threshold must lie between 0 and 1, not {self.prune_above}."
            )
        for name, value, (minimum, maximum) in (
            ("population", self.population, POPULATION_LIMITS),
            ("number of generations", self.generations, GENERATION_LIMITS),
            ("number of folds", self.folds, FOLD_LIMITS),
        ):
            if value is not None and not minimum <= value <= maximum:
                raise HeaError(f"The {name} must be from {minimum} to {maximum}, not {value}.")
