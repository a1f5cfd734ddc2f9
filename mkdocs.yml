site_name: presca_jax
site_dir: build/site
use_directory_urls: false
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
extra_css: [site.css]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
markdown_extensions:
  - pymdownx.highlight: {pygments_lang_class: true}
  - pymdownx.superfences
  - pymdownx.snippets: {check_paths: true}
  - toc: {permalink: true, toc_depth: 3}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            heading_level: 3
            members_order: source
            filters: ["!^_"]
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_heading: true
            show_root_full_path: false
            show_signature_annotations: true
            show_source: false
nav:
  - Home: index.md
  - Tutorials: [first-teaching.md, in-python.md, first-question.md, environments.md, extending.md]
  - Steering an agent: [teaching.md, preferences.md, english.md, learning.md, observations.md, photos.md, agents.md, shield.md, your-agent.md]
  - Questioning a robot: [navigation.md, explanations.md, estimators.md, plans.md, robot.md]
  - Running: [commands.md, pages.md, sweeps.md, gpu.md]
  - Reference: [glossary.md, python.md, formats.md]
  - Methods: [frugal.md, presca.md]
  - Results: [results-observations.md, results-suite.md, results-photos.md, results-teaching.md, results-preferences.md, results-navigation.md, results-floors.md, results-plans.md, results-robot.md, results-speed.md, results-gpu.md]
