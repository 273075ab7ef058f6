# Conda supplies Python and Java. The Python libraries are listed once, in pyproject.toml.
name: tunebook
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.14
  - openjdk=25
  - pip
  - pip:
      - --editable .[spark]
