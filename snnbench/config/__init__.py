"""What all configs share: base models, dotted keys and YAML."""
