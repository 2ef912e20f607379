site_name: exploregym
site_description: Exploration in reinforcement learning, from bandits to pixels
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
  navigation_depth: 2
hooks: [docs/reference_pages.py]
exclude_docs: |
  *.py
  __pycache__/
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn
nav:
  - Start: index.md
  - Problems:
      - bandits.md
      - mdps.md
      - environments.md
      - analysis.md
      - bonuses.md
      - structured.md
  - Experiments:
      - comparing.md
      - studies.md
      - command-line.md
  - Results:
      - leaderboard.md
      - reproduction.md
      - speed.md
  - Extending:
      - extending.md
      - architecture.md
  - Reference:
      - reference/environments.md
      - reference/agents.md
      - reference/bonuses.md
      - reference/encoders.md
      - reference/functions.md
