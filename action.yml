name: perfslice
description: Installs perfslice, counts a command's work exactly, and fails if that grew past a limit.

inputs:
  command:
    description: A shell command to record. Without one, perfslice is only put on the PATH.
    default: ""
  baseline:
    description: A recording to compare with. Without one, the command is only recorded.
    default: ""
  recording:
    description: Where the new recording goes.
    default: new.slices
  events:
    description: The events to count, as for -e.
    default: instructions
  fail-above:
    description: The limits of perfslice diff --fail-above.
    default: instructions=1%
  tarball:
    description: A file made by script/package. Without one, perfslice is built, which takes minutes and apt.
    default: ""

runs:
  using: composite
  steps:
    - shell: sh
      run: '"$GITHUB_ACTION_PATH/packaging/action" install'
      env:
        INPUT_TARBALL: ${{ inputs.tarball }}
    - if: inputs.command != ''
      shell: sh
      run: '"$GITHUB_ACTION_PATH/packaging/action" gate'
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_RECORDING: ${{ inputs.recording }}
        INPUT_EVENTS: ${{ inputs.events }}
        INPUT_FAIL_ABOVE: ${{ inputs.fail-above }}
