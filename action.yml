name: tfbrace triage
description: Groups the Terraform and OpenTofu provider crashes in logs and reports, and fails on a new one

inputs:
  paths:
    description: Logs, reports, folders and archives, one on each line. By default, the folders of reports.
    default: ""
  known:
    description: The list of known crashes. By default, the repository's .tfbrace-known-crashes.
    default: ""
  sarif-file:
    description: Where to write the groups as SARIF too
    default: ""
  upload-reports:
    description: Whether to keep the crash reports as an artifact of the run. Logs are never uploaded.
    default: "true"
  executable:
    description: An installed tfbrace. By default, the release of this action's version is downloaded.
    default: ""
  sha256:
    description: The SHA-256 that the release's archive must have. By default, the one published with it.
    default: ""

outputs:
  exit-code:
    description: 0 with no new crash, 1 with one, and 2 on misuse or an unreadable input
    value: ${{ steps.triage.outputs.exit-code }}
  artifact:
    description: The name of the artifact that holds the reports. Empty if there is none.
    value: ${{ steps.triage.outputs.artifact }}

runs:
  using: composite
  steps:
    - name: Get tfbrace
      if: inputs.executable == ''
      shell: bash
      env:
        # It is empty for an action that is used from a checkout.
        ACTION_REPOSITORY: ${{ github.action_repository }}
        INPUT_SHA256: ${{ inputs.sha256 }}
      run: |
        cd "$GITHUB_ACTION_PATH"
        code=3
        if [ -n "$ACTION_REPOSITORY" ]; then
          sh packaging/download.sh "$GITHUB_SERVER_URL/$ACTION_REPOSITORY" "$RUNNER_TEMP/tfbrace/bin" "$INPUT_SHA256" && exit
          code=$?
        fi
        if [ "$code" != 3 ]; then exit "$code"; fi
        if [ -n "$INPUT_SHA256" ]; then
          echo "::error::There is no release to hold to the sha256 input. Use a release's tag, or leave the input out."
          exit 1
        fi
        echo "::notice::This copy of the action has no release to download, so tfbrace is built from source."
        cargo install --locked --path . --root "$RUNNER_TEMP/tfbrace"

    - name: Triage
      id: triage
      shell: bash
      # Inputs go through the environment, so that none is read as shell code.
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_KNOWN: ${{ inputs.known }}
        INPUT_SARIF_FILE: ${{ inputs.sarif-file }}
        INPUT_UPLOAD_REPORTS: ${{ inputs.upload-reports }}
        INPUT_EXECUTABLE: ${{ inputs.executable }}
      run: |
        arguments=(${INPUT_KNOWN:+"--known=$INPUT_KNOWN"} --)
        while read -r path; do
          path=${path%$'\r'}
          if [ -n "$path" ]; then arguments+=("$path"); fi
        done <<<"$INPUT_PATHS"
        program=${INPUT_EXECUTABLE:-$RUNNER_TEMP/tfbrace/bin/tfbrace}
        # Each artifact of a run needs a name of its own, in a matrix too.
        reports=$(mktemp -d "$RUNNER_TEMP/tfbrace-reports-XXXXXXXX")
        artifact=${reports##*/}

        code=0
        "$program" triage --format github --copy-reports "$reports" "${arguments[@]}" </dev/null || code=$?
        echo "exit-code=$code" >>"$GITHUB_OUTPUT"
        if [ -n "$INPUT_SARIF_FILE" ]; then
          # The file may be in a folder that is being read.
          "$program" triage --format sarif "${arguments[@]}" </dev/null >"$RUNNER_TEMP/tfbrace.sarif" || true
          mv -- "$RUNNER_TEMP/tfbrace.sarif" "$INPUT_SARIF_FILE"
        fi

        if [ -n "$(ls "$reports")" ]; then
          "$program" fix --dry-run "$reports" </dev/null >"$reports.txt" 2>&1 || true
          {
            printf '\n## Rules that tfbrace can write\n\n'
            # Indented text is code to Markdown, whatever it holds.
            head -c 60000 "$reports.txt" | sed 's/^/    /'
            if [ "$INPUT_UPLOAD_REPORTS" = true ]; then
              printf 'artifact=%s\nreports=%s\n' "$artifact" "$reports" >>"$GITHUB_OUTPUT"
              cat <<TEXT

        To write them, run this at the top of the repository, and commit the rule files:

        \`\`\`sh
        reports=\$(mktemp -d)
        gh run download $GITHUB_RUN_ID --name $artifact --dir "\$reports"
        tfbrace fix "\$reports"
        \`\`\`

        A crash that no rule handles fails this step until you
        accept it: run \`tfbrace triage "\$reports" --accept FINGERPRINT --reason TEXT\`, and commit the list.
        TEXT
            fi
          } >>"$GITHUB_STEP_SUMMARY"
        fi
        exit "$code"

    - name: Upload the reports
      if: ${{ !cancelled() && steps.triage.outputs.artifact != '' }}
      # The crashes decide whether the job fails.
      continue-on-error: true
      uses: actions/upload-artifact@v4
      with:
        name: ${{ steps.triage.outputs.artifact }}
        path: ${{ steps.triage.outputs.reports }}
