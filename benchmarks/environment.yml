# For recorded.py and live.py, whose peer, Optuna's GP, needs torch. conda-forge builds that for Python 3.14.
name: tunebook-peers
channels: [conda-forge]
dependencies:
  - python=3.14
  - pytorch-cpu
  - pip
  - pip: ["-e ..[spark]", greenlet]
