"""What users set, in `params.yaml` and the recipes."""
