"""MLflow: runs, versions and aliases. Files are the truth, and MLflow mirrors them."""
