# The GitHub App's manifest. "paddock setup" adds the name and the addresses and registers it, and
# "paddock doctor" compares the live App with it.
#
# These permissions are the most that any token can have. Each session's token gets only those that
# its role names, for one repository.
name: Paddock
description: Runs coding agents on issues, each in the sandbox that its role names.
public: false

default_permissions:
  actions: read # the logs of failed jobs, for the ci_logs tool
  checks: write # the report of each session, and its buttons
  contents: write # cloning, and pushing a session's branch
  issues: write # comments and labels
  merge_queues: read # hearing of a queue's commits, for the config check
  metadata: read # who may start a session, and who may see one
  pull_requests: write # opening and reviewing them
  statuses: read # failed CI that reports commit statuses

# GitHub sends installation and installation_repositories without being asked.
default_events:
  - check_run # re-runs, buttons and failed CI
  - check_suite
  - issue_comment
  - issues
  - merge_group
  - pull_request
  - pull_request_review # a request for changes wakes the role that opened the pull request
  - pull_request_review_comment # mentions in inline comments, and replies in Paddock's threads
  - push # a pull request that no longer merges wakes the role that opened it; a schedule changes
  - repository # renames and transfers
  - status
