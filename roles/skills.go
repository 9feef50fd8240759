package roles

import (
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/yamldoc"
)

// maxSkills bounds the repositories that are fetched before a session starts.
const maxSkills = 20

var (
	// skillURL leaves out whatever could spell one address in two ways, and passwords.
	skillURL = regexp.MustCompile(`^(https?://[\w.-]+(:\d+)?|file://)(/[\w.~+*-]+)+$`)
	skillRef = regexp.MustCompile(`^\w[\w./+@-]*$`)
)

// Skill is a directory of a git repository that holds one skill or several. A file spells it
// URL[@ref][#dir].
type Skill struct {
	URL string `json:"url"`
	// Ref is a branch, a tag or a whole commit id. Empty means the default branch.
	Ref string `json:"ref,omitempty"`
	// Dir is empty for the repository's root.
	Dir string `json:"dir,omitempty"`
}

// PinnedSkill is a skill as one session got it.
type PinnedSkill struct {
	Skill
	Commit string `json:"commit"`
	// Stale says that the repository could not be reached, so Commit is what Ref last stood for.
	Stale bool `json:"stale,omitempty"`
}

// String returns the skill as a file spells it.
func (s Skill) String() string {
	return strings.TrimSuffix(strings.TrimSuffix(s.URL+"@"+s.Ref, "@")+"#"+s.Dir, "#")
}

// covers reports whether s, whose URL may hold wildcards, allows other. Whatever s leaves out is free.
func (s Skill) covers(other Skill) bool {
	matched, _ := path.Match(strings.TrimSuffix(s.URL, ".git"), strings.TrimSuffix(other.URL, ".git")) // skillURL admits no malformed pattern.
	return matched && (s.Ref == "" || s.Ref == other.Ref) && (s.Dir == "" || strings.HasPrefix(other.Dir+"/", s.Dir+"/"))
}

func parseSkill(word string) (s Skill, ok bool) {
	word, dir, hasDir := strings.Cut(word, "#")
	address, ref, hasRef := strings.Cut(word, "@")
	s = Skill{URL: strings.TrimSuffix(address, "/"), Ref: ref, Dir: strings.Trim(path.Clean("/"+dir), "/")}
	u, err := url.Parse(s.URL)
	return s, err == nil && skillURL.MatchString(s.URL) && path.Clean(u.Path) == u.Path &&
		(!hasRef || skillRef.MatchString(ref) && !strings.Contains(ref, "..")) && (!hasDir || filepath.IsLocal(dir))
}

// readSkillPattern does not repeat a word that it refuses, which may hold a password.
func readSkillPattern(v yamldoc.Value) (Skill, bool) {
	word, ok := v.Word()
	if !ok {
		return Skill{}, false
	}
	s, ok := parseSkill(word)
	if !ok {
		v.Fail("has an entry that is not URL[@ref][#dir]", "write it like https://github.com/acme/skills@v1#review, with no password")
	}
	return s, ok
}

func readSkill(v yamldoc.Value) (Skill, bool) {
	s, ok := readSkillPattern(v)
	if ok && strings.Contains(s.URL, "*") {
		v.Reject("one repository", "wildcards belong in ceiling.skills")
		return s, false
	}
	return s, ok
}

func raiseSkills(c Ceiling, limit, asked *Role) {
	for _, s := range asked.Skills {
		if slices.ContainsFunc(c.Skills, func(pattern Skill) bool { return pattern.covers(s) }) {
			limit.Skills = append(limit.Skills, s)
		}
	}
}

func (e *edit) checkSkills() {
	if len(e.role.Skills) > maxSkills {
		e.fail("skills", fmt.Sprintf("has more than %d entries", maxSkills), "name a directory that holds several skills")
	}
}
