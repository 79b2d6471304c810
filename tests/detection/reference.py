"""The two papers read literally, in float64, with their own normalisers. Nothing here comes from edgekde."""

import numpy as np

# Table 2, as (K(u), reach). It omits the Gaussian, and drops the tricube's outer cube, without which 70/81 does
# not normalise it. The Laplacian of Gaussian reaches as far as it is non-negative, as the text says.
KERNELS = {
    "uniform": (lambda u: np.full(u.shape, 1 / 2), 1),
    "triangular": (lambda u: 1 - abs(u), 1),
    "quartic": (lambda u: 15 / 16 * (1 - u**2) ** 2, 1),
    "triweight": (lambda u: 35 / 32 * (1 - u**2) ** 3, 1),
    "tricube": (lambda u: 70 / 81 * (1 - abs(u) ** 3) ** 3, 1),
    "cosine": (lambda u: np.pi / 4 * np.cos(np.pi / 2 * u), 1),
    "epanechnikov": (lambda u: 3 / 4 * (1 - u**2), 1),
    "gaussian": (lambda u: np.exp(-(u**2) / 2) / np.sqrt(2 * np.pi), np.inf),
    "laplacian_of_gaussian": (lambda u: 1 / np.pi * (1 - u**2 / 2) * np.exp(-(u**2) / 2), np.sqrt(2)),
}


def kernel(name, difference, bandwidth):
    shape, reach = KERNELS[name]
    u = np.asarray(difference, float) / bandwidth
    return np.where(abs(u) <= reach, shape(u), 0) / bandwidth


def equation_10(name, bandwidth, samples, image):
    """The density of each value of `image`, given `samples` along the first axis."""
    return kernel(name, image.astype(float) - samples, bandwidth).mean(axis=0)


def equation_11(name, bandwidth, samples, image):
    """The same, with the channels along the last axis."""
    return kernel(name, image.astype(float) - samples, bandwidth).prod(axis=-1).mean(axis=0)


def k_means(image, means):
    """Equations 5 and 6, from the given means until nothing changes: each pixel's cluster."""
    means, clusters = np.array(means, float), None
    while True:
        before, clusters = clusters, abs(image[..., None] - means).argmin(axis=-1)
        if np.array_equal(before, clusters):
            return clusters
        for cluster in np.unique(clusters):
            means[cluster] = image[clusters == cluster].mean()


def position_histogram(memberships, clusters):
    """Equation 7, from each frame's clusters."""
    return np.array([(np.array(memberships) == cluster).sum(axis=0) for cluster in range(clusters)], float)


def gaussian(u, v, bandwidth):
    """Equation 9, with the normaliser of two dimensions; the paper prints that of one."""
    return np.exp(-(u**2 + v**2) / (2 * bandwidth**2)) / (2 * np.pi * bandwidth**2)


def position_density(histogram, bandwidth):
    """Equation 8: P(x, y | cluster), summed over every pair of positions. An empty cluster has 0 everywhere."""
    y, x = np.indices(histogram.shape[1:]).reshape(2, -1)
    counts = histogram.reshape(len(histogram), -1)
    sums = counts @ gaussian(x[:, None] - x, y[:, None] - y, bandwidth)
    return (sums / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)).reshape(histogram.shape)


def own_density(density, clusters):
    """What equations 10 and 11 hold against the threshold: the density of each pixel's own cluster."""
    return sum(plane * (clusters == cluster) for cluster, plane in enumerate(density))
