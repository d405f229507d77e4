# Saves each run of the default branch in the team's store, gates each pull request against it, and keeps one comment
# on the pull request up to date. In the repository's settings for Actions, add the secrets below, and these variables:
#   HOLODECK_REPOSITORY  the git URL to install HoloDeck from
#   HOLODECK_STORE       such as s3://our-evals/holodeck, unless the agent file has `store`
#   HOLODECK_PUBLIC_URL  optional: the address of the team's dashboard, for the comment's links
name: Agent tests
on:
  push:
    branches: ["main"]
  pull_request:
  merge_group:
permissions:
  contents: read
  pull-requests: write
concurrency:
  # A newer push cancels a pull request's older job, which could otherwise overwrite the comment.
  group: ${{ github.workflow }}-${{ github.event.pull_request.number || github.sha }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    env:
      AGENT: "agent.yaml"
      BASELINE: branch:${{ github.event.repository.default_branch }}
      HOLODECK_REPOSITORY: ${{ vars.HOLODECK_REPOSITORY }}
      HOLODECK_STORE: ${{ vars.HOLODECK_STORE }}
      HOLODECK_PUBLIC_URL: ${{ vars.HOLODECK_PUBLIC_URL }}
      # For the agent.
      OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      # For a store on S3. With OIDC or another cloud, use that cloud's login action instead.
      AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID }}
      AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY }}
    steps:
      # The job fails and is not skipped, because GitHub counts a skipped check as passed.
      - name: Refuse a fork
        if: ${{ github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name != github.repository }}
        run: |
          echo "The agent was not tested, because a fork's pull request gets no secrets." \
            "A maintainer can review it, push it to a branch here, and open a pull request from that." |
            tee -a "$GITHUB_STEP_SUMMARY"
          exit 1
      - uses: actions/checkout@v7
        id: checkout
        with:
          fetch-depth: 0 # so that a run knows where its branch forked
          persist-credentials: false
      - uses: actions/setup-python@v7
        with: {python-version: "3.12"}
      - run: pip install "holodeck-ai[cloud] @ git+$HOLODECK_REPOSITORY"
      # Your agent and what it imports. With -e, changes to its code are seen.
      - run: pip install -e .
        if: ${{ hashFiles('pyproject.toml', 'setup.py') != '' }}
      - run: pip install -r requirements.txt
        if: ${{ hashFiles('requirements.txt') != '' }}

      - name: Record the default branch
        if: ${{ github.event_name == 'push' }}
        run: holodeck test "$AGENT" --fail-under 0 --push
      - name: Gate
        id: gate
        if: ${{ github.event_name != 'push' }}
        run: holodeck test "$AGENT" --baseline "$BASELINE" --push

      - name: Comment
        if: ${{ !cancelled() && github.event_name == 'pull_request' && steps.checkout.outcome == 'success' }}
        shell: bash
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
          OUTCOME: ${{ steps.gate.outcome }}
        run: |
          export MARK="<!-- holodeck $AGENT -->"
          comment="$RUNNER_TEMP/comment.md"
          job="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
          if [ "$OUTCOME" = success ]; then result=passed; else result=failed; fi
          {
            printf '%s\n[The agent tests](%s) **%s** for %s.\n\n' "$MARK" "$job" "$result" "$COMMIT"
            holodeck test compare "$BASELINE" latest --agent "$AGENT" --format markdown ||
              echo "There is nothing to compare. The job's log says why."
          } > "$comment"
          cat "$comment" >> "$GITHUB_STEP_SUMMARY"

          issues="repos/$GITHUB_REPOSITORY/issues"
          ours='.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARK))) | .id'
          id=$(gh api --paginate "$issues/$NUMBER/comments" --jq "$ours" | tail -n 1)
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "$issues/comments/$id" --field "body=@$comment"
          else
            gh api --silent --method POST "$issues/$NUMBER/comments" --field "body=@$comment"
          fi
