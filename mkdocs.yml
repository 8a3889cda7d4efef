site_name: limen
site_description: Statistics for data seen only in bins or stages
use_directory_urls: false # so that the built site also opens from a folder
exclude_docs: /tools/
not_in_nav: /repository/
hooks: [docs/tools/hooks.py]
extra_css: [style.css]

theme:
  name: material
  font: false
  palette: { primary: blue grey, accent: deep orange }
  icon: { logo: material/stairs }
  features: [content.code.copy, navigation.footer, navigation.top, search.highlight]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - tables
  - toc: { permalink: true }
  - pymdownx.highlight
  - pymdownx.superfences:
      custom_fences:
        - name: output
          class: output
          format: !!python/name:pymdownx.superfences.fence_code_format

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }
            docstring_section_style: list
            heading_level: 1
            inherited_members: true
            line_length: 100
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_heading: true
            show_source: false

nav:
  - Home: index.md
  - Getting started:
      - installation.md
      - app.md
      - how-it-works.md
      - from-r-and-stata.md
  - Tutorials:
      - tutorials/one-skeleton.md
      - tutorials/reference-sample.md
      - tutorials/two-cemeteries.md
      - tutorials/income-gap.md
  - Estimating age:
      - ready-models.md
      - ages.md
      - casework.md
      - several-models.md
      - groups.md
      - cemeteries.md
  - Building a model of age:
      - fitting.md
      - published-tables.md
      - transitions.md
      - validation.md
  - Regression:
      - counts.md
      - amounts.md
      - ordinal-regression.md
      - surveys.md
      - group-effects.md
  - Data and files:
      - input-formats.md
      - slips.md
      - formulas.md
      - file-format.md
  - Further tools:
      - plots.md
      - batches.md
      - own-programs.md
  - Methods and evidence:
      - models.md
      - benchmarks.md
      - latent-traits.md
      - poisson-blog.md
  - glossary.md
  - API:
      - api.md
