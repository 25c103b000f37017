"""The evidence and the posterior of the models of a meta-analysis."""
