package sandbox

import (
	"testing"

	"github.com/paddock-app/paddock/internal/fake/testenv"
)

// boxed is box mode's jail for the agent, with no broker and lists that give it a shell and the workspace.
func boxed() subject {
	return subject{"box", func(tb testing.TB, s *Spec) {
		testenv.Bubblewrap(tb)
		s.Mode, s.Filesystem.Write, s.Filesystem.Exec = Box, []string{"."}, []string{"/bin", "/usr/bin", "."}
	}}
}
