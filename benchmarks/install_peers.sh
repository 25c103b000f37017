#!/usr/bin/env bash
# Install the tools that the benchmarks compare with, into DIR. R comes through micromamba.
set -euo pipefail
folder=${1:?usage: install_peers.sh DIR}
python3 -m venv "$folder/py"
"$folder/py/bin/pip" install pingouin nautilus-sampler pymc bayesian-testing
micromamba create --yes --prefix "$folder/r" --channel conda-forge \
  r-bayesfactor r-bridgesampling r-jsonlite r-lme4 r-rjags
