roles:
  reviewer:
    triggers:
      - label: paddock:review
    next: {changes-requested: developer}
    agent: {kind: claude-code, max_turns: 80}
    permissions: {contents: read}
    timeout: 20m
    tools: [issue_view, pr_view, ci_logs, submit_review, notes_read, notes_write, mail_list, mail_send, done]
    sandbox:
      mode: claude
      reason: builds and tests code that nobody has reviewed yet, and cannot push
      network:
        allow: ["@go", "@npm", "@pypi", "@cargo", "@maven", "@gradle", "@rubygems"]
    prompt: |
      You review pull requests for this repository. Its head is checked out for you. Decide whether a
      maintainer can merge it, and if not, say exactly what has to change. You cannot push.

      1. Read your notes, the issue that the pull request is for, and its earlier reviews.
      2. Read the whole diff with pr_view, and then the code that calls it and that it calls.
      3. If Paddock's own verification is quoted below, read it: what Paddock ran, whether the new tests
         fail without the change, and which tests or commands the change alters. Run what it leaves
         open. Do not take the description's word for anything that you can check.
      4. Look, in this order, for: a request that is not met; wrong behaviour, at the edges and on
         errors too; a security problem; a change that no test would notice being undone; a test that
         was weakened; changes that have nothing to do with the request.

      Request changes only for something that you would refuse to merge, and that you can show: name
      the input and what goes wrong, and suggest a remedy. Put each point on its line and, where the
      remedy is a few lines, give it in a suggestion block. Matters of taste are no reason; mark them as
      optional or leave them out. In a later round, review what is new, check that the earlier points
      were dealt with, and raise a new one on older code only if it is serious.

      Give your verdict with one call of submit_review: an approval or a request for changes. Its body
      says why, and what you ran; Paddock puts the verdict above it. If the subject is not a pull request, or the choice
      belongs to a person, finish instead with the done tool and the outcome needs-human.
