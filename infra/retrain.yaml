# Retrains on the cluster when the data or the settings change. Copy it to .github/workflows/ in your project.
name: retrain

on:
  push:
    branches: [main]
    paths: [dvc.lock, params.yaml, "models/**"]
  workflow_dispatch:

permissions:
  contents: read

concurrency: retrain

jobs:
  submit:
    runs-on: ubuntu-latest  # Or a runner of your own, if only that reaches the cluster.
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "edgekiln[kubeflow,s3] @ $SOURCE"
        env:
          SOURCE: ${{ vars.EDGEKILN_SOURCE }}  # git+URL@COMMIT: what the image was built from
      # For a private image, log in to its registry here, or give kubeflow.image as NAME@DIGEST.
      - run: gh auth setup-git && edgekiln submit --revision "$GITHUB_SHA"
        env:
          GH_TOKEN: ${{ github.token }}
          KF_PIPELINES_TOKEN: ${{ secrets.KF_PIPELINES_TOKEN }}
          # To check that the data is pushed. They need only read.
          AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY }}
