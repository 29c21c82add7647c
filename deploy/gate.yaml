# A GitHub Actions workflow that fails a pull request whose queues would hurt a team, or that a cluster would refuse.
# Copy it to .github/workflows/ of a repository that has scenario.yaml and queues/, and set the
# variables KUEUE_SIM_REPOSITORY and KUEUE_SIM_REF. docs/guides/gate-a-quota-change.md explains it.
name: Quota gate
on:
  pull_request:
    paths: [queues/**]
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      # The scenario and the trace are the base branch's, so that a pull request cannot change its own test.
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
      - uses: actions/checkout@v4
        with:
          path: proposed
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.KUEUE_SIM_REPOSITORY }}
          ref: ${{ vars.KUEUE_SIM_REF }}
          path: kueue-sim
      - name: Install
        run: cargo install --locked --path kueue-sim
      - name: Compare
        run: |
          kueue-sim compare base/scenario.yaml --instead proposed/queues --gate --junit gate.xml --out gate
      - name: Summarize
        if: ${{ !cancelled() }}
        run: |
          if [ -f gate/comparison.md ]; then cat gate/comparison.md >> "$GITHUB_STEP_SUMMARY"; fi
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: gate
          path: |
            gate
            gate.xml
