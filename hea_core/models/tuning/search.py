"""A hyperparameter search that runs in short time slices, so that it can be cancelled."""

import time
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from hea_core.arrays import FloatArray
from hea_core.datasets.dataset import Dataset
from hea_core.models.blas import limit_blas_threads
from hea_core.models.catalog import ALGORITHMS
from hea_core.models.parameters import TUNED_BY
from hea_core.models.recipe import Recipe, get_tuning_effort
from hea_core.models.tuning.acquisition import propose_next_point
from hea_core.models.tuning.inner_folds import InnerFold, make_inner_folds
from hea_core.models.tuning.shared_fits import CandidateBatch, CandidateParameters, group_candidates
from hea_core.models.tuning.spaces import PARAMETER_SPACES, ParameterSpace

MAX_BAYESIAN_STEPS = 50
# Early stopping: the number of consecutive steps that may each reduce the RMSE by under 0.5%.
MAX_STEPS_WITHOUT_IMPROVEMENT = 10
MIN_RELATIVE_IMPROVEMENT = 0.005
PRUNING_MARGIN = 0.02  # A fraction of the squared error.
TIME_SLICE_S = 1.5


@dataclass(frozen=True, eq=False)
class Trial:
    parameters: CandidateParameters
    squared_errors: FloatArray  # Summed within each inner fold.

    @property
    def error(self) -> float:
        return float(np.sqrt(self.squared_errors.sum()))


@dataclass(eq=False)
class HyperparameterSearch:
    """The state of a search. The result is independent of the time slices and the process."""

    recipe: Recipe
    folds: list[InnerFold]
    pending_batches: list[CandidateBatch]
    trials: list[Trial] = field(default_factory=list)
    step_count: int = 0
    steps_without_improvement: int = 0
    seconds: float = 0.0

    @classmethod
    def create(cls, training_set: Dataset, recipe: Recipe) -> Self:
        defaults = ALGORITHMS[recipe.algorithm].get_default_parameters(len(training_set))
        space = PARAMETER_SPACES[recipe.algorithm]
        grid = [defaults | candidate for candidate in space.list_grid_candidates()]
        batches = group_candidates(recipe.algorithm, grid, recipe.seed)
        return cls(recipe, make_inner_folds(training_set, recipe), batches)

    @property
    def space(self) -> ParameterSpace:
        return PARAMETER_SPACES[self.recipe.algorithm]

    @property
    def best_trial(self) -> Trial:
        return min(self.trials, key=lambda trial: trial.error)

    @property
    def is_finished(self) -> bool:
        has_bayesian_stage = get_tuning_effort(self.recipe) == "bayesian" and self.space.ranges
        is_exhausted = (
            self.step_count >= MAX_BAYESIAN_STEPS
            or self.steps_without_improvement >= MAX_STEPS_WITHOUT_IMPROVEMENT
        )
        return not self.pending_batches and (is_exhausted or not has_bayesian_stage)

    @property
    def progress_fraction(self) -> float:
        """An estimate only, because the length of the Bayesian stage is not known in advance."""
        if self.is_finished:
            return 1.0
        grid_fraction = min(1, len(self.trials) / len(self.space.list_grid_candidates()))
        bayesian_fraction = self.step_count / (self.step_count + MAX_STEPS_WITHOUT_IMPROVEMENT)
        return 0.3 * grid_fraction + 0.7 * bayesian_fraction

    def build_best_recipe(self) -> Recipe:
        parameters = self.best_trial.parameters | {TUNED_BY: get_tuning_effort(self.recipe)}
        return replace(self.recipe, parameters=parameters)

    def run_time_slice(self) -> Self:
        """Evaluate candidates for about `TIME_SLICE_S` seconds, and return `self`."""
        deadline, start_time = time.monotonic() + TIME_SLICE_S, time.thread_time()
        with limit_blas_threads():
            while not self.is_finished:
                if self.pending_batches:
                    self._evaluate_batch(self.pending_batches.pop(0))
                else:
                    self._run_bayesian_step()
                if time.monotonic() > deadline:
                    break
        self.seconds += time.thread_time() - start_time
        return self

    def _evaluate_batch(self, batch: CandidateBatch) -> None:
        errors = np.array([batch.compute_squared_errors(fold) for fold in self.folds])
        self.trials += map(Trial, batch.candidates, errors.T, strict=True)

    def _evaluate_with_pruning(self, batch: CandidateBatch, best_trial: Trial) -> None:
        """Stop once the error exceeds `best_trial`'s, and assume that ratio in the other folds."""
        errors = best_trial.squared_errors.copy()
        for fold_count, fold in enumerate(self.folds, start=1):
            errors[fold_count - 1] = batch.compute_squared_errors(fold)[0]
            error = errors[:fold_count].sum()
            best_error = best_trial.squared_errors[:fold_count].sum()
            if error > (1 + PRUNING_MARGIN) * best_error > 0:
                errors[fold_count:] *= error / best_error
                break
        self.trials.append(Trial(batch.candidates[0], errors))

    def _run_bayesian_step(self) -> None:
        """Evaluate new continuous parameters, with the best trial's discrete ones."""
        best_trial, ranges = self.best_trial, self.space.ranges
        fixed_parameters = {
            name: value for name, value in best_trial.parameters.items() if name not in ranges
        }
        matching_trials = [
            trial for trial in self.trials if fixed_parameters.items() <= trial.parameters.items()
        ]
        trial_points = [
            [bounds.to_unit_interval(t.parameters[name]) for name, bounds in ranges.items()]
            for t in matching_trials
        ]
        position = propose_next_point(
            np.array(trial_points),
            np.log([trial.error or 1e-300 for trial in matching_trials]),
            np.random.default_rng([self.recipe.seed, self.step_count]),
        )
        proposal = {
            name: ranges[name].from_unit_interval(coordinate)
            for name, coordinate in zip(ranges, position, strict=True)
        }
        batch = CandidateBatch(
            self.recipe.algorithm, [best_trial.parameters | proposal], self.recipe.seed
        )
        if self.space.is_pruned:
            self._evaluate_with_pruning(batch, best_trial)
        else:
            self._evaluate_batch(batch)
        self.step_count += 1
        has_improved = self.best_trial.error < (1 - MIN_RELATIVE_IMPROVEMENT) * best_trial.error
        self.steps_without_improvement = 0 if has_improved else self.steps_without_improvement + 1
