# Copy to .github/workflows/agent.yml. Commit a run that you are content with as baseline.json, and name HoloDeck's
# repository in the variable HOLODECK_REPOSITORY.
name: Agent tests
on: pull_request
permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with: {python-version: "3.12"}
      - run: pip install "git+${{ vars.HOLODECK_REPOSITORY }}"
      # Your agent and what it imports. With -e, changes to its code are seen.
      - run: pip install -e .
        if: ${{ hashFiles('pyproject.toml', 'setup.py') != '' }}
      - run: pip install -r requirements.txt
        if: ${{ hashFiles('requirements.txt') != '' }}
      - run: rm -rf results # so that only this shard is uploaded
      # With --fail-under 0 a failed case is left to the gate below, unless it is a must_pass case.
      - run: holodeck test --shard ${{ matrix.shard }}/4 --fail-under 0
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: results

  gate:
    needs: test
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with: {python-version: "3.12"}
      - run: pip install "git+${{ vars.HOLODECK_REPOSITORY }}"
      # The gate retests the cases that changed, so it needs your agent too.
      - run: pip install -e .
        if: ${{ hashFiles('pyproject.toml', 'setup.py') != '' }}
      - run: pip install -r requirements.txt
        if: ${{ hashFiles('requirements.txt') != '' }}
      - run: rm -rf results # so that `latest` is the merged run
      - uses: actions/download-artifact@v8
        with: {pattern: shard-*, path: shards}
      - run: holodeck test merge shards
      - run: holodeck test confirm baseline.json latest --output report.html --output junit.xml
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      - run: holodeck test compare baseline.json latest --format markdown >> "$GITHUB_STEP_SUMMARY"
        if: ${{ !cancelled() }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: report
          path: |
            report.html
            junit.xml
            results
