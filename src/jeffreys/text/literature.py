"""The works that reports cite, each once, in APA style."""

BARTOS_2023 = (
    "Bartoš, F., Maier, M., Wagenmakers, E.-J., Doucouliagos, H., & Stanley, T. D. (2023). Robust "
    "Bayesian meta-analysis: Model-averaging across complementary publication bias adjustment "
    "methods. Research Synthesis Methods, 14(1), 99–116."
)
BARTOS_2025 = (
    "Bartoš, F., Maier, M., Stanley, T. D., & Wagenmakers, E.-J. (2025). Robust Bayesian "
    "meta-regression: Model-averaged moderation analysis in the presence of publication bias. "
    "Psychological Methods. Advance online publication."
)
BERGER_1985 = (
    "Berger, J. O. (1985). Statistical decision theory and Bayesian analysis (2nd ed.). Springer."
)
GELMAN_2019 = (
    "Gelman, A., Goodrich, B., Gabry, J., & Vehtari, A. (2019). R-squared for Bayesian regression "
    "models. The American Statistician, 73(3), 307–309."
)
GOOD_1967 = (
    "Good, I. J. (1967). A Bayesian significance test for multinomial distributions. Journal of "
    "the Royal Statistical Society: Series B (Methodological), 29(3), 399–418."
)
GRONAU_HECK_2021 = (
    "Gronau, Q. F., Heck, D. W., Berkhout, S. W., Haaf, J. M., & Wagenmakers, E.-J. (2021). A "
    "primer on Bayesian model-averaged meta-analysis. Advances in Methods and Practices in "
    "Psychological Science, 4(3), 1–19."
)
GRONAU_LY_2020 = (
    "Gronau, Q. F., Ly, A., & Wagenmakers, E.-J. (2020). Informed Bayesian t-tests. The American "
    "Statistician, 74(2), 137–143."
)
GRONAU_RAJ_2021 = (
    "Gronau, Q. F., Raj K. N., A., & Wagenmakers, E.-J. (2021). Informed Bayesian inference for "
    "the A/B test. Journal of Statistical Software, 100(17), 1–39."
)
GUNEL_DICKEY_1974 = (
    "Gunel, E., & Dickey, J. (1974). Bayes factors for independence in contingency tables. "
    "Biometrika, 61(3), 545–557."
)
JAMIL_2017 = (
    "Jamil, T., Ly, A., Morey, R. D., Love, J., Marsman, M., & Wagenmakers, E.-J. (2017). Default "
    "“Gunel and Dickey” Bayes factors for contingency tables. Behavior Research Methods, 49(2), "
    "638–652."
)
JEFFREYS_1961 = "Jeffreys, H. (1961). Theory of probability (3rd ed.). Oxford University Press."
KASS_RAFTERY_1995 = (
    "Kass, R. E., & Raftery, A. E. (1995). Bayes factors. Journal of the American Statistical "
    "Association, 90(430), 773–795."
)
KONSTANTOPOULOS_2011 = (
    "Konstantopoulos, S. (2011). Fixed effects and variance components estimation in three-level "
    "meta-analysis. Research Synthesis Methods, 2(1), 61–76."
)
KUCHARSKY_2023 = (
    "Kucharský, Š., Wagenmakers, E.-J., van den Bergh, D., & Ly, A. (2023). Analytic posterior "
    "distribution and Bayes factor for Pearson partial correlations. Preprint."
)
LEE_WAGENMAKERS_2013 = (
    "Lee, M. D., & Wagenmakers, E.-J. (2013). Bayesian cognitive modeling: A practical course. "
    "Cambridge University Press."
)
LI_CLYDE_2018 = (
    "Li, Y., & Clyde, M. A. (2018). Mixtures of g-priors in generalized linear models. Journal of "
    "the American Statistical Association, 113(524), 1828–1845."
)
LIANG_2008 = (
    "Liang, F., Paulo, R., Molina, G., Clyde, M. A., & Berger, J. O. (2008). Mixtures of g priors "
    "for Bayesian variable selection. Journal of the American Statistical Association, 103(481), "
    "410–423."
)
LY_2018 = (
    "Ly, A., Marsman, M., & Wagenmakers, E.-J. (2018). Analytic posteriors for Pearson's "
    "correlation coefficient. Statistica Neerlandica, 72(1), 4–13."
)
MENG_WONG_1996 = (
    "Meng, X.-L., & Wong, W. H. (1996). Simulating ratios of normalizing constants via a simple "
    "identity: A theoretical exploration. Statistica Sinica, 6(4), 831–860."
)
MOREY_ROUDER_2011 = (
    "Morey, R. D., & Rouder, J. N. (2011). Bayes factor approaches for testing interval null "
    "hypotheses. Psychological Methods, 16(4), 406–419."
)
MOREY_WAGENMAKERS_2014 = (
    "Morey, R. D., & Wagenmakers, E.-J. (2014). Simple relation between Bayesian order-restricted "
    "and point-null hypothesis tests. Statistics & Probability Letters, 92, 121–124."
)
MORRIS_1983 = (
    "Morris, C. N. (1983). Parametric empirical Bayes inference: Theory and applications. Journal "
    "of the American Statistical Association, 78(381), 47–55."
)
NAKAGAWA_2013 = (
    "Nakagawa, S., & Schielzeth, H. (2013). A general and simple method for obtaining R² from "
    "generalized linear mixed-effects models. Methods in Ecology and Evolution, 4(2), 133–142."
)
NEWTON_2004 = (
    "Newton, M. A., Noueiry, A., Sarkar, D., & Ahlquist, P. (2004). Detecting differential gene "
    "expression with a semiparametric hierarchical mixture method. Biostatistics, 5(2), 155–176."
)
RAIFFA_SCHLAIFER_1961 = (
    "Raiffa, H., & Schlaifer, R. (1961). Applied statistical decision theory. Division of "
    "Research, Graduate School of Business Administration, Harvard University."
)
ROUDER_2009 = (
    "Rouder, J. N., Speckman, P. L., Sun, D., Morey, R. D., & Iverson, G. (2009). Bayesian t "
    "tests for accepting and rejecting the null hypothesis. Psychonomic Bulletin & Review, 16(2), "
    "225–237."
)
ROUDER_2012 = (
    "Rouder, J. N., Morey, R. D., Speckman, P. L., & Province, J. M. (2012). Default Bayes "
    "factors for ANOVA designs. Journal of Mathematical Psychology, 56(5), 356–374."
)
ROUDER_MOREY_2012 = (
    "Rouder, J. N., & Morey, R. D. (2012). Default Bayes factors for model selection in "
    "regression. Multivariate Behavioral Research, 47(6), 877–903."
)
SABANES_BOVE_2011 = (
    "Sabanés Bové, D., & Held, L. (2011). Hyper-g priors for generalized linear models. Bayesian "
    "Analysis, 6(3), 387–410."
)
SARAFOGLOU_2023 = (
    "Sarafoglou, A., Haaf, J. M., Ly, A., Gronau, Q. F., Wagenmakers, E.-J., & Marsman, M. (2023). "
    "Evaluating multinomial order restrictions with bridge sampling. Psychological Methods, 28(2), "
    "322. https://doi.org/10.1037/met0000411"
)
SCHOENBRODT_2018 = (
    "Schönbrodt, F. D., & Wagenmakers, E.-J. (2018). Bayes factor design analysis: Planning for "
    "compelling evidence. Psychonomic Bulletin & Review, 25(1), 128–142."
)
SCOTT_BERGER_2006 = (
    "Scott, J. G., & Berger, J. O. (2006). An exploration of aspects of Bayesian multiple "
    "testing. Journal of Statistical Planning and Inference, 136(7), 2144–2162."
)
VAN_DOORN_2018 = (
    "van Doorn, J., Ly, A., Marsman, M., & Wagenmakers, E.-J. (2018). Bayesian inference for "
    "Kendall's rank correlation coefficient. The American Statistician, 72(4), 303–308."
)
VAN_DOORN_2020 = (
    "van Doorn, J., Ly, A., Marsman, M., & Wagenmakers, E.-J. (2020). Bayesian rank-based "
    "hypothesis testing for the rank sum test, the signed rank test, and Spearman's ρ. Journal of "
    "Applied Statistics, 47(16), 2984–3006."
)
VERHAGEN_WAGENMAKERS_2014 = (
    "Verhagen, J., & Wagenmakers, E.-J. (2014). Bayesian tests to quantify the result of a "
    "replication attempt. Journal of Experimental Psychology: General, 143(4), 1457–1475."
)
WESTFALL_1997 = (
    "Westfall, P. H., Johnson, W. O., & Utts, J. M. (1997). A Bayesian perspective on the "
    "Bonferroni adjustment. Biometrika, 84(2), 419–427."
)
ZELLNER_SIOW_1980 = (
    "Zellner, A., & Siow, A. (1980). Posterior odds ratios for selected regression hypotheses. "
    "Trabajos de Estadística y de Investigación Operativa, 31, 585–603."
)
