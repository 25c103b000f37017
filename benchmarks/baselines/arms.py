"""The package bayesian-testing, which simulates."""

from bayesian_testing.experiments import BinaryDataTest


def best_arm(arms):
    test = BinaryDataTest()
    for name, (k, n) in enumerate(arms):
        test.add_variant_data_agg(str(name), totals=int(n), positives=int(k), a_prior=1, b_prior=1)
    return test.evaluate()
