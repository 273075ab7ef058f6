"""The default EDP model: contention for the cores, corrected by what real pairs cost."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import least_squares

from toolkit.arrays import Floats
from toolkit.colocate.pairs import Example, Forecast, Pairs, Side, columns
from toolkit.colocate.solo import SPARK_BLOCK_MB, more_splits

# Standard deviations, in logarithms: of one figure, of the machine's speed from run to run, and of a weight's prior.
NOISE, DRIFT, EFFECT = 0.12, 0.12, 0.1
BRIEF_SECONDS = 10
KNOB_TERMS, PARTNER_TERMS = 9, 7


def _terms(*terms: Any) -> Floats:
    return np.stack(np.broadcast_arrays(*terms), axis=-1)


class _Job(NamedTuple):
    """Each term is about 1 at most, however large the job: the model is used far from where it was trained."""

    seconds: Floats  # Alone, with its cores and the frequency.
    wanted: Floats  # The share of the cores.
    active_joules: Floats
    knob_terms: Floats
    partner_terms: Floats

    @classmethod
    def of(cls, own: Side, partner: Side, frequency: Floats) -> _Job:
        (job, knobs), other = own, partner.job
        stretch = 1 + job.busy / job.burst * np.maximum(job.burst / knobs.cores - 1, 0)
        computing = np.minimum(job.busy * job.cores, 1)
        heap, partitions, block = (np.asarray(knob) for knob in (knobs.memory_gb, knobs.partitions, knobs.block_mb))
        block = np.where(np.isnan(block), job.block_mb, block)
        brief, is_spark = BRIEF_SECONDS / (BRIEF_SECONDS + job.seconds), job.block_mb == SPARK_BLOCK_MB
        knob_terms = _terms(
            (1 - knobs.cores) * job.busy,
            1 - 1 / stretch,
            np.isfinite(heap) * brief,
            np.isfinite(heap) * np.tanh(10 * job.gc),
            np.isfinite(partitions) * brief * is_spark,
            np.isfinite(partitions) * brief * (1 - is_spark),
            np.tanh(more_splits(job, block) / job.seconds),
            (1 - frequency) * computing,
            (1 - frequency) ** 2 * computing,
        )
        pressure = computing * other.busy
        partner_terms = _terms(
            pressure,
            pressure * job.busy,
            pressure * (knobs.cores + partner.knobs.cores <= 1),
            pressure * job.memory,
            pressure * other.memory,
            pressure * job.memory * other.memory,
            job.disk * other.disk,
        )
        seconds = job.seconds * stretch * (1 + computing * (1 / frequency - 1))
        active_joules = (job.joules - job.idle_watts * job.seconds) * frequency
        return cls(seconds, np.asarray(job.busy / stretch), active_joules, knob_terms, partner_terms)


class _Contest:
    def __init__(self, pairs: Pairs) -> None:
        first, second, frequency = pairs
        self._jobs = _Job.of(first, second, frequency), _Job.of(second, first, frequency)
        self._idle_watts = (first.job.idle_watts + second.job.idle_watts) / 2
        self._crowding = np.maximum(self._jobs[0].wanted + self._jobs[1].wanted, 1)

    def forecast(self, weights: Floats) -> Forecast:
        (knob_time, knob_energy), (partner_time, partner_energy) = np.split(weights.reshape(2, -1), [KNOB_TERMS], 1)
        alone = [job.seconds * np.exp(job.knob_terms @ knob_time) for job in self._jobs]
        slowed = [
            own * np.maximum(self._crowding * np.exp(job.partner_terms @ partner_time), 1)
            for job, own in zip(self._jobs, alone, strict=True)
        ]
        overlap, ends, active = np.minimum(*slowed), [], 0
        for job, own, shared in zip(self._jobs, alone, slowed, strict=True):
            done = overlap / shared  # The share of its work that is done beside the partner.
            ends.append(overlap + (1 - done) * own)
            active += job.active_joules * np.exp(
                job.knob_terms @ knob_energy + done * (job.partner_terms @ partner_energy)
            )
        return Forecast(ends[0], ends[1], active + self._idle_watts * np.maximum(*ends))


class ContentionModel:
    """Predicts a pair from its two profiles. With no examples, it is the steps below with no corrections.

    1. Stretch each job's time where its bursts want more cores than it gets, and by a lower frequency.
    2. While both run, slow them alike as far as they want more than all the cores. The survivor then runs alone.
    3. Add their active energies, which fall with the frequency, and pay for idle power once.
    4. Correct each job's time and energy for its knobs, and for its partner. The logarithm of each correction is
       linear in the profiles, with weights that least squares fits to the examples, under a prior of zero.
    """

    def __init__(self, examples: Sequence[Example]) -> None:
        self._weights = np.zeros(2 * (KNOB_TERMS + PARTNER_TERMS))
        if not examples:
            return
        pairs, results, defaults = columns(examples)
        tuned, untuned, relative = _Contest(pairs), _Contest(pairs.untuned()), np.isfinite(defaults.joules)
        trust = np.sqrt([example.weight for example in examples]) / NOISE
        excused = 1 - NOISE / np.sqrt(NOISE**2 + 3 * DRIFT**2)  # Of a miss that all three figures of a run share.

        def misses(weights: Floats) -> Floats:
            machine = np.where(relative, np.divide(defaults, untuned.forecast(weights)), 1)
            logs = np.log(machine * tuned.forecast(weights) / results)
            return np.append(trust * (logs - excused * logs.mean(axis=0)), weights / EFFECT)

        self._weights = least_squares(misses, self._weights, loss="soft_l1", f_scale=2, ftol=1e-4).x

    def predict(self, pairs: Pairs) -> Forecast:
        return _Contest(pairs).forecast(self._weights)
