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
  - The app: app.md
  - Tutorial:
      - An urn and a poll: tutorial.md
      - Eine Urne und eine Umfrage: tutorial-de.md
      - From trials to a Word document: trials-to-paper.md
      - From JASP, R or pingouin: coming-from.md
  - Any prior, any loss:
      - Estimates: estimates.md
      - Decisions and the value of data: decisions.md
      - Bayes factors: bayes-factors.md
      - Your own model: own-model.md
      - Draws that you have: draws.md
      - The four methods: methods.md
  - Standard tests:
      - t-tests: ttest.md
      - Unequal variances and outliers: unequal-variances.md
      - Two variances: variances.md
      - Ranks: ranks.md
      - Correlations: correlation.md
      - Proportions: proportion.md
      - A/B tests: ab-test.md
      - The best of several arms: best-arm.md
      - Tables of counts: contingency.md
      - Rates: rates.md
      - Meta-analysis: meta-analysis.md
      - Publication bias: publication-bias.md
      - Regression: regression.md
      - Logistic and Poisson regression: logistic-and-poisson.md
      - Log-linear models: log-linear.md
      - ANOVA: anova.md
      - After the ANOVA: means.md
  - Planning and checking:
      - Robustness: robustness.md
      - Do the assumptions matter?: checks.md
      - Replication: replication.md
      - Sequential evidence: sequential.md
      - Design and sample size: design.md
      - Risk: risk.md
      - Empirical Bayes: empirical-bayes.md
      - Many groups: many-groups.md
  - Reference:
      - Files: files.md
      - Conditions and new columns: expressions.md
      - Command line: command-line.md
      - Plots and reports: reports.md
      - Saved studies: studies.md
      - API: api.md
      - Accuracy and speed: accuracy-and-speed.md
      - Architecture: architecture.md
