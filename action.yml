name: lanerunner
description: Run or verify contract lanes, with an annotation per case and a job summary.
inputs:
  args:
    description: The arguments of lanerunner, quoted as in a shell; nothing in them is expanded.
    default: run
  extras:
    description: Extras to install, separated by commas, such as js.
    default: ""
  working-directory:
    description: A folder of the project.
    default: .
outputs:
  exit-code:
    description: 0 green, 1 red, 2 a mistake in a spec or the arguments, 75 only the machine was slow.
    value: ${{ steps.lanes.outputs.exit-code }}
runs:
  using: composite
  steps:
    - name: Install lanerunner
      shell: bash
      env:
        EXTRAS: ${{ inputs.extras }}
      run: |
        python3 -m venv "$RUNNER_TEMP/lanerunner"
        "$RUNNER_TEMP/lanerunner/bin/python" -m pip install --quiet "$GITHUB_ACTION_PATH${EXTRAS:+[$EXTRAS]}"
    - name: Run lanerunner
      id: lanes
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ARGS: ${{ inputs.args }}
      run: |
        code=0
        "$RUNNER_TEMP/lanerunner/bin/python" -P -c '
        import os, shlex, sys
        os.execv(sys.executable, [sys.executable, "-P", "-m", "lanerunner", *shlex.split(os.environ.pop("ARGS"))])
        ' || code=$?
        echo "exit-code=$code" >> "$GITHUB_OUTPUT"
        exit "$code"
