"""Regression and ANOVA."""
