"""The backend of logistic, Poisson and log-linear models.

`outcome` reads the counts, and `design` makes the columns and one of the `likelihoods`. A model's
marginal likelihood is found by importance sampling (`sampling`) from normal approximations
(`proposals`), and `evidence` decides how exactly each model is needed. `jasp` is an approximation
in its place. `averaging` turns the draws of either into estimates and predictions.
"""
