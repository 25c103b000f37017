"""The time of a chain of updates, and how it grows from 250 to 1,000: fourfold if it is linear."""

import time

import numpy as np

import jeffreys as jf
from jeffreys import likelihoods, priors

UPDATES = 250, 1000


def cauchy(x):
    return likelihoods.Custom(lambda mu: -np.log1p((x - mu) ** 2), vectorized=True)


def laplace(x):
    return likelihoods.Custom(lambda mu: -abs(x - mu), vectorized=True)


def normal(x):
    return likelihoods.Custom(lambda mu, sd: -(((x - mu) / sd) ** 2) / 2 - np.log(sd), True)


def seconds(parts, prior, read_each):
    start, post = time.process_time(), jf.posterior(parts[0], prior)
    for likelihood in parts[1:]:
        post = post.update(likelihood)
        if read_each:
            post.median()
    post.median()
    return time.process_time() - start


def chain(job, parts, prior, read_each=False):
    short, long = (seconds(parts[: count + 1], prior, read_each) for count in UPDATES)
    print(f"| {job} | {short:.2f} s | {long:.2f} s | {long / short:.1f}× |", flush=True)


def main():
    rng, count = np.random.default_rng(1), UPDATES[-1] + 1
    counts = [likelihoods.Poisson([k]) for k in rng.poisson(3, count)]
    print("| chain | 250 updates | 1,000 updates | growth |")
    print("| --- | ---: | ---: | ---: |")
    chain("Poisson, gamma prior", counts, priors.Gamma(2, 1))
    chain("Poisson, lognormal prior", counts, priors.LogNormal(0, 1))
    own, wide = [cauchy(x) for x in rng.standard_cauchy(count)], priors.Normal(0, 100)
    chain("an own Cauchy likelihood", own, wide)
    chain("the same, read after each update", own, wide, read_each=True)
    data = rng.normal(size=count)
    chain("an own likelihood with a kink", [laplace(x) for x in data], wide)
    two = {"mu": wide, "sd": priors.LogNormal(0, 1)}
    chain("an own likelihood of two parameters", [normal(x) for x in data], two)


if __name__ == "__main__":
    main()
