"""The dead-time model against photons drawn one by one, in continuous time."""

from dataclasses import replace

import numpy as np
import pytest

from ghostviewer.simulation import FLAWLESS, expected_detections, simulated_sensor
from ghostviewer.simulation.detector import noisy_counts

BINS = 64
KINDS = {"free-running": {}, "paralysable": {"paralysable": True}, "first-photon": {"dead_time_s": 1.0}}


def timing_of(kind, **changes):
    return simulated_sensor(1, 1, BINS, **KINDS[kind] | changes).timing


def photon_times(timing, returns, background, periods, random):
    """Sorted arrival times in bins, over many periods on end."""
    pulse, times = timing.pulse, [random.uniform(0, periods * BINS, random.poisson(background * BINS * periods))]
    for centroid, flux in returns:
        period = np.repeat(np.arange(periods), random.poisson(flux, periods))
        offset = np.interp(random.random(len(period)), pulse.cumulative, pulse.edges_s) / timing.bin_width_s
        times.append(period * BINS + centroid + offset)
    return np.sort(np.concatenate(times))


def monte_carlo(timing, times, random, afterpulse_share=0.0, afterpulse_bins=1.0):
    fired, armed_at, afterpulse_at, dead = [], 0.0, np.inf, timing.dead_bins

    def fire(time):
        fired.append(time)
        armed_at = (time // BINS + 1) * BINS if timing.first_photon else time + dead
        trapped = afterpulse_share and random.random() < afterpulse_share
        return armed_at, armed_at + random.exponential(afterpulse_bins) if trapped else np.inf

    for time in times.tolist():
        while afterpulse_at < time:
            armed_at, afterpulse_at = fire(afterpulse_at)
        if time >= armed_at:
            armed_at, afterpulse_at = fire(time)
        elif timing.paralysable:
            afterpulse_at += time + dead - armed_at
            armed_at = time + dead
    return np.bincount((np.array(fired) % BINS).astype(int), minlength=BINS)


def rate_of(timing, returns, background):
    return background + sum(
        flux * timing.pulse.binned(centroid, BINS, timing.bin_width_s) for centroid, flux in returns
    )


def chi_squared(counts, expected):
    return np.mean((counts - expected) ** 2 / (expected + 1))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("flux", "background"), [(0.05, 0.001), (2, 0.02), (60, 0.002)])
def test_pileup_matches_a_monte_carlo(kind, flux, background):
    timing, random, periods = timing_of(kind), np.random.default_rng(1), 20_000
    returns = [(14.3, flux), (40.6, 0.3)]
    counts = monte_carlo(timing, photon_times(timing, returns, background, periods, random), random)
    rate = rate_of(timing, returns, background)
    assert chi_squared(counts, periods * expected_detections(rate, timing)) < 1.6
    assert flux < 1 or chi_squared(counts, periods * rate) > 50


@pytest.mark.parametrize(("kind", "share"), [("free-running", 0.1), ("paralysable", 0.03)])
def test_afterpulses_match_a_monte_carlo(kind, share):
    timing, random, periods, returns = timing_of(kind), np.random.default_rng(2), 40_000, [(14.3, 3)]
    detector = replace(FLAWLESS, afterpulse_share=share, afterpulse_delay_s=3 * timing.bin_width_s)
    counts = monte_carlo(timing, photon_times(timing, returns, 0.001, periods, random), random, share, 3)
    rate = rate_of(timing, returns, 0.001)
    assert chi_squared(counts, periods * expected_detections(rate, timing, detector)) < 1.6
    assert chi_squared(counts, periods * expected_detections(rate, timing)) > 10


@pytest.mark.parametrize("dead_bins", [0, 0.4, 1, 14.7, 63.5])
def test_steady_light_follows_the_textbook_laws(dead_bins):
    rate, dead_time_s = np.full(BINS, 0.02), dead_bins * 750e-12
    free = expected_detections(rate, timing_of("free-running", dead_time_s=dead_time_s))
    paralysed = expected_detections(rate, timing_of("paralysable", dead_time_s=dead_time_s))
    np.testing.assert_allclose(free, 0.02 / (1 + 0.02 * dead_bins), rtol=1e-3)
    np.testing.assert_allclose(paralysed, 0.02 * np.exp(-0.02 * dead_bins), rtol=1e-3)


@pytest.mark.parametrize("mean", [0.05, 3, 19, 25, 4000])
def test_noise_is_binomial(mean):
    from scipy.stats import binom

    timing = timing_of("free-running", dead_time_s=750e-12, trials=10_000)
    counts = noisy_counts(np.full((50, 100, BINS), mean / 10_000, np.float32), timing, np.random.default_rng(3))
    values, times = np.unique(counts, return_counts=True)
    assert abs(times.cumsum() / counts.size - binom.cdf(values, 10_000, mean / 10_000)).max() < 0.004


@pytest.mark.parametrize("kind", KINDS)
def test_no_more_spads_fire_than_there_are(kind):
    timing = timing_of(kind, trials=1000)
    detected = expected_detections(np.tile(rate_of(timing, [(14.3, 80)], 0), (20, 20, 1)), timing)
    counts = noisy_counts(detected, timing, np.random.default_rng(4))
    assert counts[..., 6:19].sum(-1).max() == 1000
    np.testing.assert_allclose(counts.mean((0, 1)), 1000 * detected[0, 0], atol=3)
