package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/internal/run/skills"
	"github.com/paddock-app/paddock/roles"
)

// skillSet is a job's own copy of its role's skills, so that not even an unconfined sandbox can change
// the cache. It is zero for a role without skills.
type skillSet struct {
	// plugin is their directory, laid out as a plugin of Claude Code's.
	plugin string
	pinned []roles.PinnedSkill
}

func installSkills(ctx context.Context, l *launcher) (s skillSet, err error) {
	if len(l.job.Role.Skills) == 0 {
		return s, nil
	}
	s.plugin = filepath.Join(l.dir, "paddock")
	if err := errors.Join(makeReadableDir(s.plugin), makeReadableDir(s.dir())); err != nil {
		return s, err
	}
	library := skills.Library{Dir: l.settings.SkillsDir, CAFile: l.settings.CAFile, Access: l.job.Tools.SkillAccess}
	s.pinned, err = library.Install(ctx, l.job.Role.Skills, s.dir())
	return s, err
}

func (s skillSet) dir() string { return filepath.Join(s.plugin, "skills") }

// prompt names the skills to an agent that has no other way to learn of them.
func (s skillSet) prompt(descriptor agent.Descriptor) string {
	if s.plugin == "" || !descriptor.SkillsInPrompt {
		return ""
	}
	var b strings.Builder
	b.WriteString("\n# Skills\n\nThe head of each of these files says what it is for. Read and follow those that bear on the task.\n\n")
	found, _ := os.ReadDir(s.dir()) // It has just been filled.
	for _, skill := range found {
		fmt.Fprintf(&b, "- %q\n", filepath.Join(s.dir(), skill.Name(), "SKILL.md"))
	}
	return b.String()
}
