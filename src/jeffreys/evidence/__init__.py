"""Bayes factors, comparisons of many models, and their reading in words."""
