"""What a measure can be by chance alone, in a batch of the new one's size."""

import math

from qss.model.profiles import Band
from qss.monitors.rule.scales import hull
from qss.monitors.rule.track import Track

_COUNT_SIGMAS = 3.5
_FEWEST_COUNTS = 7
_ONLY_NOISE = 1.5
"""Times the variance of a binomial sample. Like rows come in small groups, such as the items of one order."""
_SHORTEST_DELAY = 300
"""In seconds. Less than this is the noise of any scheduler."""


def by_chance(track: Track, expected: float, width: float) -> Band:
    metric, column = track.measure
    if metric == "rows":  # the square root of a Poisson count has a standard deviation of a half
        root, apart = math.sqrt(expected + 3 / 8), _COUNT_SIGMAS * width / 2 * _unevenness(track)
        return Band(math.floor(max(root - apart, 0) ** 2), (root + apart) ** 2)
    if metric == "duration":
        return Band(max(expected - _SHORTEST_DELAY * width, 0), expected + _SHORTEST_DELAY * width)

    size, sigmas = float(track.sizes[-1]), track.comparison.sigmas * width
    if track.scale.is_share:
        # A share that is mostly 0 in small batches is not 0, and one that was never seen may still be 1 in all so far.
        sizes = track.sizes[:-1][track.is_learned]
        pooled, found = float(sizes.sum()), float(sizes @ track.values[track.is_learned])
        rarest = min((min(found, pooled - found) + 1) / (pooled + 2), 1 / size, 0.5)
        return hull(Band(expected, expected), _sampled_shares(min(max(expected, rarest), 1 - rarest), size, sigmas))

    apart = sigmas / math.sqrt(size)
    if metric == "level":
        apart *= track.usual(track.comparison.of("spread", column, absent=0))
        apart = min(apart, math.log(track.scale.widest) * min(width, 1.25))
    elif metric == "distinct_share":  # between a key and a category, the effect of size is only roughly known
        share = track.usual_distinct_share
        apart += abs(math.log(size / track.usual(track.sizes))) * min(math.sqrt(share), 1 - share)
        apart += math.log(track.scale.matters) * width * (1 - share)
    else:
        apart *= 2 if metric == "spread" else 0.5
    factor, padding = math.exp(min(apart, 50)), track.scale.padding
    return Band(max((expected + padding) / factor - padding, 0), (expected + padding) * factor - padding)


def _unevenness(track: Track) -> float:
    """1 for rows that come at random, and less for steadier ones, such as a row for each hour."""
    counts = track.values[track.is_learned]
    mean = float(counts.sum()) / len(counts)
    if mean < 1 or len(counts) < _FEWEST_COUNTS:
        return 1
    variance = float((counts - mean) @ (counts - mean)) / (len(counts) - 1)
    return min(math.sqrt(variance / mean) * (1 + _FEWEST_COUNTS / len(counts)), 1)


def steady_share(track: Track) -> float | None:
    """The share in all batches together, if they have differed from it by no more than chance."""
    sizes, shares = track.sizes[:-1][track.is_learned], track.values[track.is_learned]
    pooled = float(sizes @ shares / sizes.sum())
    variance = float(sizes @ (shares - pooled) ** 2) / (len(sizes) - 1)
    return pooled if variance <= _ONLY_NOISE * pooled * (1 - pooled) else None


def _sampled_shares(share: float, size: float, sigmas: float) -> Band:
    """Chernoff's bound, which unlike a normal curve holds for a rare thing in ten rows."""
    most = sigmas**2 / 2 * _ONLY_NOISE / size

    def is_likely(seen: float) -> bool:
        return sum(a * math.log(a / b) for a, b in ((seen, share), (1 - seen, 1 - share)) if a and b) <= most

    def edge(outside: float) -> float:
        inside = outside if is_likely(outside) else share
        while abs(outside - inside) > 1e-3:
            middle = (inside + outside) / 2
            inside, outside = (middle, outside) if is_likely(middle) else (inside, middle)
        return inside

    return Band(edge(0), edge(1))
