package toolbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/markdown"
	"github.com/paddock-app/paddock/tokens"
	"github.com/paddock-app/paddock/webhook"
)

const (
	labelTool = string(record.LabelPost)
	maxLabels = 10
	// maxLabelRunes is GitHub's limit.
	maxLabelRunes = 50
)

// labelTools change labels, and take one that starts a role as a hand-off.
type labelTools struct {
	*scope
	workflows workflowTexts // nil until they are needed
	handOff   string
}

// Label is the tool label.
func (t *labelTools) Label(ctx context.Context, number int, add, remove []string) (string, error) {
	return t.change(labelTool, func() (string, error) {
		number, err := t.target(record.LabelPost, number)
		if err = errors.Join(err, t.checkLabels(slices.Concat(add, remove))); err != nil {
			return "", err
		}
		plain, next, err := t.sortLabels(ctx, number, add)
		if err != nil {
			return "", err
		}
		if err := t.guardLabels(ctx, number, slices.Concat(plain, remove)); err != nil {
			return "", err
		}
		answer := ""
		if writes := min(len(plain), 1) + len(remove); writes > 0 {
			// Labels may change back and forth, so no call counts as a repeat of an earlier one.
			p := record.Post{Kind: record.LabelPost, Number: number, Add: plain, Remove: remove}
			p.Key = t.key(p, len(t.outbox.posts))
			answer, err = t.post(ctx, p, writes, func(record.Write) string { return fmt.Sprintf("Changed the labels of #%d.", number) })
		}
		if err != nil || next == "" {
			return answer, err
		}
		t.handOff = next
		return fmt.Sprintf("Noted: the role %s starts on #%d once this session has finished.", next, number), nil
	})
}

func (t *labelTools) checkLabels(names []string) error {
	if len(names) == 0 || len(names) > maxLabels {
		return fmt.Errorf("name from 1 to %d labels in add and remove", maxLabels)
	}
	for _, name := range names {
		// GitHub trims a name, so an untrimmed one could pass as plain here and still start a role.
		normalised := strings.Join(strings.Fields(markdown.Visible(t.clean(name))), " ")
		if name != normalised || strings.Trim(name, ".") == "" || len([]rune(name)) > maxLabelRunes {
			return fmt.Errorf("%.60q is not a label's name, which has up to %d visible characters and no space around it", name, maxLabelRunes)
		}
	}
	return nil
}

// guardLabels refuses to put on or take off a label that could start or release the repository's own
// automation, unless the role lists it. On a pull request any label could: Apps merge by them, and
// nothing in the repository need say so.
func (t *labelTools) guardLabels(ctx context.Context, number int, labels []string) (err error) {
	s := t.Session
	for _, label := range slices.DeleteFunc(labels, s.Role.ListsLabel) {
		refuse := func(why string) error {
			return t.refuse(labelTool, ruleLabel, "%s, and %q is not in the labels of the role %s; no label was changed, so say in your summary that a person should",
				why, label, s.Role.Name)
		}
		if number == s.Run.Checkout.Pull || number == s.Subject.Number && s.Subject.Pull {
			return refuse("a pull request's labels can start a merge or a deployment")
		}
		if t.workflows == nil {
			var files map[string][]byte
			if files, err = t.Workflows(ctx); err == nil {
				t.workflows, err = readWorkflows(files)
			}
			if err != nil {
				return refuse("Paddock cannot tell which labels the workflows act on (" + t.Secrets.Redact(record.Explain(err)) + ")")
			}
		}
		if file := t.workflows.naming(label); file != "" {
			return refuse(file + " names the label")
		}
	}
	return nil
}

// sortLabels separates the labels that start no role from the hand-off that the others ask for.
// Those are not put on: the hand-off is queued with the session's result, and a label that stayed
// would keep a person from starting the role again.
func (t *labelTools) sortLabels(ctx context.Context, number int, add []string) (plain []string, next string, err error) {
	if len(add) == 0 {
		return nil, "", nil
	}
	set, err := t.repositoryRoles(ctx)
	if err != nil {
		return nil, "", err
	}
	declared := slices.Collect(maps.Values(t.Session.Role.Next))
	for _, label := range add {
		started := set.Match(webhook.Event{Kind: webhook.IssueLabeled, Label: label})
		if len(started) == 0 {
			plain = append(plain, label)
		}
		for _, role := range started {
			switch {
			case !slices.Contains(declared, role.Name):
				return nil, "", t.refuse(labelTool, ruleHandOff, "the label %q would start the role %s, and the next of the role %s does not name it; say in your summary that a person should",
					label, role.Name, t.Session.Role.Name)
			case number != t.Session.Subject.Number:
				return nil, "", t.refuse(labelTool, ruleHandOff, "the label %q would start the role %s, and a session hands off only #%d", label, role.Name, t.Session.Subject.Number)
			case t.onlyLooking() && role.Permissions.Allows(tokens.Contents, tokens.Write):
				return nil, "", t.refuse(labelTool, ruleHandOff, "the label %q would have the role %s change a person's pull request, and nobody asked for that; say in your summary that a person should",
					label, role.Name)
			case next != "" && next != role.Name:
				return nil, "", fmt.Errorf("these labels would start both %s and %s; a session hands off to one role", next, role.Name)
			}
			next = role.Name
		}
	}
	return plain, next, nil
}

// onlyLooking reports whether a person asked for this session on somebody's pull request, which it cannot
// change. The dispatcher would drop its hand-off to a role that can.
func (t *labelTools) onlyLooking() bool {
	s := t.Session
	return s.Chain == "" && s.Subject.Pull && s.Subject.Author != s.Run.Bot.Name && !s.MayPush()
}
