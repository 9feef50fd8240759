package agent

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

const (
	// maxMentions and maxMentionBytes keep the list of skills to turn off within one argument's limit.
	maxMentions     = 500
	maxMentionBytes = 128
)

var (
	skillMention = regexp.MustCompile(`\$[\w:-]+`)
	// linkedMention chooses a skill by its path, whatever its name.
	linkedMention = regexp.MustCompile(`\[(\$[\w:-]+\][\s\v]*\()`)
)

// Input keeps a prompt from loading the workspace's skills, which may be a pull request's. Codex loads any that
// the prompt mentions as $name, and can turn them off only one by one. A mention that cannot be turned
// off by its name is broken with a space.
func (c *codex) Input(prompt string) string {
	c.mentioned = map[string]bool{}
	return skillMention.ReplaceAllStringFunc(linkedMention.ReplaceAllString(prompt, "[ $1"), func(mention string) string {
		name := mention[1:]
		if !c.mentioned[name] && (len(c.mentioned) >= maxMentions || len(name) > maxMentionBytes) {
			return "$ " + name
		}
		c.mentioned[name] = true
		return mention
	})
}

// skillsOff returns the value of skills.config.
func (c *codex) skillsOff() string {
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(c.mentioned)) {
		entries = append(entries, "{name="+quote(name)+",enabled=false}")
	}
	return "[" + strings.Join(entries, ",") + "]"
}
