# Saves each run of the default branch in the team's store, gates each merge request against it, and keeps one comment
# on the merge request up to date. Add these CI/CD variables, and leave them unprotected, or merge requests get none:
#   HOLODECK_REPOSITORY  the git URL to install HoloDeck from
#   HOLODECK_STORE       such as s3://our-evals/holodeck, unless the agent file has `store`
#   HOLODECK_PUBLIC_URL  optional: the address of the team's dashboard, for the comment's links
#   GITLAB_TOKEN         masked: a project access token for the comment, with the Reporter role and the api scope
# Add the store's credentials as masked variables too, and the agent's: OPENAI_API_KEY
agent-tests:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  # One job at a time for a branch, so that two never write the comment at once.
  resource_group: agent-tests-$CI_COMMIT_REF_SLUG
  variables:
    AGENT: "agent.yaml"
    GIT_DEPTH: "0" # so that a run knows where its branch forked
  before_script:
    - |
      if [ -n "$CI_MERGE_REQUEST_IID" ] && [ "$CI_PROJECT_ID" != "$CI_MERGE_REQUEST_PROJECT_ID" ]; then
        echo "The agent was not tested, because a fork's pipeline gets none of this project's variables." \
          "A maintainer can review the merge request, and then run its pipeline in this project."
        exit 1
      fi
    - apt-get update -qq && apt-get install -qq jq
    - pip install "holodeck-ai[cloud] @ git+$HOLODECK_REPOSITORY"
    # Your agent and what it imports. With -e, changes to its code are seen.
    - if [ -f pyproject.toml ] || [ -f setup.py ]; then pip install -e .; fi
    - if [ -f requirements.txt ]; then pip install -r requirements.txt; fi
  script:
    - |
      if [ -z "$CI_MERGE_REQUEST_IID" ]; then
        holodeck test "$AGENT" --fail-under 0 --push
        exit
      fi
    - |
      baseline="branch:$CI_DEFAULT_BRANCH"
      code=0
      holodeck test "$AGENT" --baseline "$baseline" --push || code=$?
    - |
      export MARK="<!-- holodeck $AGENT -->"
      comment=$(mktemp)
      if [ "$code" = 0 ]; then result=passed; else result=failed; fi
      {
        printf '%s\n[The agent tests](%s) **%s** for %s.\n\n' "$MARK" "$CI_JOB_URL" "$result" "$CI_COMMIT_SHA"
        holodeck test compare "$baseline" latest --agent "$AGENT" --format markdown ||
          echo "There is nothing to compare. The job's log says why."
      } > "$comment"
    - |
      api() { curl --silent --show-error --fail --header "PRIVATE-TOKEN: $GITLAB_TOKEN" "$@"; }
      notes="$CI_API_V4_URL/projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"
      ME=$(api "$CI_API_V4_URL/user" | jq .id)
      export ME
      ours='map(select((.author.id | tostring) == env.ME and (.body | startswith(env.MARK)))) | .[0].id // empty'
      id="" page=1
      while [ -z "$id" ]; do
        found=$(api "$notes?per_page=100&page=$page")
        if [ "$found" = "[]" ]; then break; fi
        id=$(printf '%s' "$found" | jq "$ours")
        page=$((page + 1))
      done
      if [ -n "$id" ]; then
        api --output /dev/null --request PUT --data-urlencode "body@$comment" "$notes/$id"
      else
        api --output /dev/null --data-urlencode "body@$comment" "$notes"
      fi
    - exit "$code"
