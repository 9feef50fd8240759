package runner

import (
	"path/filepath"
	"slices"
)

// installGuidance gives c a copy of the repository's guidance that it cannot change, and returns the start of its prompt.
func installGuidance(l *launcher, c *child) (string, error) {
	set, dir := l.job.Agent.Guidance, filepath.Join(l.dir, "guidance")
	if set.IsEmpty() {
		return "", nil
	}
	if err := makeReadableDir(dir); err != nil {
		return "", err
	}
	c.spec.ReadOnlyMounts = slices.Concat(c.spec.ReadOnlyMounts, []string{dir})
	return set.Prompt(dir), set.Install(dir)
}
