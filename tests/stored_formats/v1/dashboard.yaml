schema_version: 1
saved_by: reviewer
saved_at: '2027-01-02T15:00:11.304485+00:00'
agent_block: 10f4270533a794fe 71721795bd0561d6 cb511677b539583b 3c6d6f5a6edd0393
dashboard:
  filters: [model]
  groups:
  - title: Numbers over time
    tiles:
    - {stat: passrate, runs: 3}
    - {outcome: true}
    - metric: Words read
      of: p90
      goal: {below: 8.0}
    - {score: right team, split: model}
    - {flags: finding}
    - {choices: mistake}
    - {duration: true, width: 2, limit: 3}
  - title: Comparing setups
    tiles:
    - leaderboard: model
      columns: [passrate, metric.Words read, flags.finding, runs]
    - {scatter: model, width: 2, x: metric.Words read, y: passrate}
    - {breakdown: section, split: model}
    - {matrix: true}
  - title: Which cases
    tiles:
    - {failures: true, limit: 4}
    - {flaky: true, limit: 5}
    - {lowest: metric.Words read, limit: 5}
    - {unreviewed: true}
    - {latest: true}
    - {shot: Votes, width: 2, compare: previous}
  - title: And the rest
    tiles:
    - {value: info.rules}
    - {output: Reasoning}
    - {note: 'A **toy** router, to show the tiles. `choices` fills in once you score attempts on the Review page.'}
    - links:
      - {preset: Nightly}
      - {compare: last}
      - {export: true}
      - {url: 'https://commonmark.org/help/', label: Markdown}
