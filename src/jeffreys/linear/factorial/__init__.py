"""The backend of the analysis of variance.

The model is y = μ + σ Σ X_k θ_k + ε, with θ_k ~ Normal(0, g_k I), g_k ~ InverseGamma(1/2, r_k²/2)
and p(μ, σ²) ∝ 1/σ². Everything but the g's integrates out in closed form. Rouder, Morey, Speckman
and Province (2012), Journal of Mathematical Psychology 56, 356-374.

`design` reads the terms off the formula, the columns' `roles` and the data, and `cells` reduces the
rows to cell means. A balanced design falls into `strata`, over which `nested` integrates exactly.
Any other is `reduced` to a few matrices. These give the `likelihood` of the g's, which
`marginal_likelihood` integrates, by quadrature or by `importance` sampling from a `proposal`.
Where that likelihood is expensive, as with crossed random factors, it is written by generalised
least squares (`gls`), and the models integrate one `interpolant` of that (`shared_fit`).
With hundreds of random columns, the interpolant is fitted to least squares in a `subspace` of them.
`evidence` chooses among the methods, and `effects` gives the posterior.
"""
