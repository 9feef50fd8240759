package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/paddock-app/paddock/internal/skills"
	"github.com/paddock-app/paddock/roles"
)

// pluginName is the directory of the role's skills, laid out as a plugin of Claude Code's.
const pluginName = "paddock"

func (e *enclosure) skillsDir() string { return filepath.Join(e.dir, pluginName, "skills") }

// plugin is empty for a role without skills.
func (e *enclosure) plugin() string {
	if len(e.skills) == 0 {
		return ""
	}
	return filepath.Dir(e.skillsDir())
}

// lendSkills gives the sandbox a copy of its own, so that not even an unconfined one can change the cache.
func (e *enclosure) lendSkills(ctx context.Context) (err error) {
	if len(e.job.Role.Skills) == 0 {
		return nil
	}
	dir := e.skillsDir()
	if err := errors.Join(os.MkdirAll(dir, 0o755), os.Chmod(dir, 0o755), os.Chmod(filepath.Dir(dir), 0o755)); err != nil {
		return err
	}
	library := skills.Library{Dir: e.config.SkillsDir(), CAFile: e.config.CAFile, Access: e.job.SkillAccess}
	e.skills, err = library.Install(ctx, e.job.Role.Skills, dir)
	e.spec.Borrowed = append(e.spec.Borrowed, filepath.Dir(dir))
	return err
}

// skillsPrompt names the skills to an agent that has no other way to learn of them.
func (e *enclosure) skillsPrompt() string {
	found, err := os.ReadDir(e.skillsDir())
	if err != nil || e.job.Role.Agent.Kind != roles.AgentCodex {
		return ""
	}
	var b strings.Builder
	b.WriteString("\n# Skills\n\nThe head of each of these files says what it is for. Read and follow those that bear on the task.\n\n")
	for _, skill := range found {
		fmt.Fprintf(&b, "- %q\n", filepath.Join(e.skillsDir(), skill.Name(), "SKILL.md"))
	}
	return b.String()
}
