package sandbox

import (
	"path/filepath"
	"testing"

	"github.com/paddock-app/paddock/internal/testenv"
)

func contained() subject {
	return subject{"container", func(tb testing.TB, s *Spec) {
		s.Mode, s.Image = Container, testenv.Image(tb)
		s.Engine = Engine{Host: testenv.EngineHost(tb), Dir: filepath.Join(filepath.Dir(s.Scratch), "engine")}
	}}
}
