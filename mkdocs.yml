site_name: ClaimSieve
theme:
  name: readthedocs
  highlightjs: false
exclude_docs: |
  *.py
  __pycache__/
markdown_extensions: [tables, fenced_code]
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - index.md
  - Tutorials:
      - tutorial-rag.md
      - tutorial-maths.md
      - tutorial-paper.md
  - Guide:
      - settings.md
      - method.md
      - dashboard.md
      - data.md
      - labels.md
      - display.md
      - serving.md
      - drift.md
  - Scoring:
      - scorers.md
      - annotators.md
      - detectors.md
      - slips.md
      - models.md
  - Measurements:
      - results.md
      - paper.md
  - Reference:
      - commands.md
      - python.md
      - features.md
      - architecture.md
