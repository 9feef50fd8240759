package supervisor

import (
	"os"
	"slices"
	"strconv"
	"strings"
)

// missing returns the programs that a command could not start.
func (s *supervisor) missing(programs []string) []string {
	return slices.DeleteFunc(programs, func(name string) bool {
		path, err := lookPath(name, s.setup.Env)
		if err == nil {
			_, err = os.Stat(path)
		}
		return err == nil
	})
}

// outOfMemoryKills reads the count of a container's own control group, in either version.
func outOfMemoryKills() int {
	for _, file := range []string{"/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control"} {
		content, _ := os.ReadFile(file) // only one exists
		for line := range strings.Lines(string(content)) {
			if count, ok := strings.CutPrefix(line, "oom_kill "); ok {
				kills, _ := strconv.Atoi(strings.TrimSpace(count))
				return kills
			}
		}
	}
	return 0
}
