site_name: jeffreys
site_description: Bayes estimates and Bayes factors
theme:
  name: readthedocs
  highlightjs: false
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
exclude_docs: |
  *.py
  *.jinja
extra_css: [theme/manual.css]
plugins:
  - search
  - mkdocstrings:
      custom_templates: docs/theme
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            show_labels: false
            merge_init_into_class: true
nav:
  - Start: index.md
  - Begin:
      - The app: app.md
      - An urn and a poll: tutorial.md
      - Eine Urne und eine Umfrage: tutorial-de.md
      - From trials to a Word document: trials-to-paper.md
      - From JASP, R or pingouin: coming-from.md
  - Prepare data:
      - Files: files.md
      - Conditions and new columns: expressions.md
  - Compare means:
      - t-tests: ttest.md
      - Unequal variances and outliers: unequal-variances.md
      - Ranks: ranks.md
      - Two variances: variances.md
      - ANOVA and mixed models: anova.md
      - Marginal means and contrasts: means.md
  - Relate variables:
      - Correlations: correlation.md
      - Linear regression: regression.md
      - Logistic and Poisson regression: logistic-and-poisson.md
  - Compare counts:
      - Proportions: proportion.md
      - A/B tests: ab-test.md
      - Rates: rates.md
      - Tables of counts: contingency.md
      - Log-linear models: log-linear.md
  - Combine studies or groups:
      - Meta-analysis: meta-analysis.md
      - Publication bias: publication-bias.md
      - Replication: replication.md
      - Many groups: many-groups.md
      - Empirical Bayes: empirical-bayes.md
  - Estimate and decide:
      - Estimates under any loss: estimates.md
      - Decisions and the value of data: decisions.md
      - The best of several arms: best-arm.md
      - The risk of an estimator: risk.md
  - Use your own model:
      - Bayes factors for any priors: bayes-factors.md
      - Your own likelihood: own-model.md
      - Existing draws: draws.md
      - Methods: methods.md
  - Plan and check:
      - Design and sample size: design.md
      - Sequential evidence: sequential.md
      - Robustness to the prior: robustness.md
      - Checks of the assumptions: checks.md
  - Report:
      - Plots and reports: reports.md
      - Saved studies: studies.md
  - Look up:
      - Command line: command-line.md
      - API: api.md
      - Accuracy and speed: accuracy-and-speed.md
      - Architecture: architecture.md
