name: Forelore check
description: >-
  Says what a pull request has probably forgotten, and which of the project's notes it bears on or
  has made untrue.

inputs:
  fail-on:
    description: >-
      Fail on a forgotten file of at least this level (critical, high, medium), or on any warning
      (warning). By default it only advises.
    default: ""
  comment:
    description: "Also keep one comment up to date. The job then needs 'pull-requests: write'."
    default: "false"
  sarif-file:
    description: Also write SARIF to this file.
    default: ""
  range:
    description: The change to check, as in main...HEAD. By default, the pull request's.
    default: ""
  working-directory:
    description: Where the repository is checked out.
    default: .
  python:
    description: A Python of version 3.11 or newer.
    default: python3
  token:
    description: Used for the comment alone.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    # Outside the checkout, so that no module or setting of the pull request is picked up.
    - name: Install Forelore
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ inputs.python }}
      run: |
        pins=$GITHUB_ACTION_PATH/constraints.txt
        "$PYTHON" -I -m venv forelore
        forelore/bin/python -I -m pip install --quiet --disable-pip-version-check --constraint "$pins" uv
        forelore/bin/uv pip install --quiet --python forelore --constraint "$pins" "$GITHUB_ACTION_PATH"

    # Inputs come in as variables, so that none is ever read as part of the script.
    - name: Check the change
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        FAIL_ON: ${{ inputs.fail-on }}
        COMMENT: ${{ inputs.comment }}
        SARIF_FILE: ${{ inputs.sarif-file }}
        RANGE: ${{ inputs.range }}
        TOKEN: ${{ inputs.token }}
      run: |
        options=(--github --wait 60)
        if [ -n "$FAIL_ON" ]; then options+=("--fail-on=$FAIL_ON"); fi
        if [ -n "$SARIF_FILE" ]; then options+=("--sarif=$SARIF_FILE"); fi
        if [ -n "$RANGE" ]; then options+=("--range=$RANGE"); fi
        if [ "$COMMENT" = true ]; then options+=(--comment) && export GITHUB_TOKEN=$TOKEN; fi
        # A runner of one's own may have a store, whose notes are not for a pull request's readers.
        unset TOKEN FORELORE_DB
        FORELORE_HOME=$RUNNER_TEMP/forelore/home "$RUNNER_TEMP/forelore/bin/forelore" check "${options[@]}"
