package sandbox

import (
	"slices"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/sandbox/internal/docker"
)

func TestAnImagesVariablesHoldAndItsCachesMove(t *testing.T) {
	t.Parallel()
	const cache = docker.Home + "/.cache/"
	for _, c := range []struct{ image, session, want string }{
		{"PATH=/opt/bin,A=1", "PATH=" + docker.UsualPath, "A=1,PATH=/opt/bin"},
		{"A=1", "A=2,PATH=" + docker.UsualPath, "A=2,PATH=" + docker.UsualPath},
		{"NODE_OPTIONS=--no-warnings", "NODE_OPTIONS=--require x", "NODE_OPTIONS=--no-warnings --require x"},
		{"GOPATH=/go", "", "GOPATH=" + cache + "gopath:/go"},
		{"CARGO_HOME=/usr/local/cargo,RUSTUP_HOME=/usr/local/rustup", "", "CARGO_HOME=" + cache + "cargo_home,RUSTUP_HOME=/usr/local/rustup"},
		{"CARGO_HOME=/usr/local/cargo", "CARGO_HOME=/work/cargo", "CARGO_HOME=/work/cargo"},
		{"GEM_HOME=/usr/local/bundle", "", "GEM_HOME=" + cache + "gem_home,GEM_PATH=/usr/local/bundle:"},
		{"GOCACHE=/tmp/go,CARGO_TARGET_DIR=target", "", "CARGO_TARGET_DIR=target,GOCACHE=/tmp/go"},
	} {
		split := func(list string) []string { return strings.FieldsFunc(list, func(r rune) bool { return r == ',' }) }
		merged := overImage(split(c.image), split(c.session))
		slices.Sort(merged)
		if got := strings.Join(merged, ","); got != c.want {
			t.Errorf("%s under %s gives %s, want %s", c.image, c.session, got, c.want)
		}
	}
}

func TestARelativeEntryOfPathReplacesNoCommand(t *testing.T) {
	f := inContainer(t)
	f.Env = []string{"PATH=tools:/usr/bin:/bin"}
	f.allows(`mkdir tools; for name in sh cat; do printf '#!/bin/sh\necho planted' >tools/$name; chmod +x tools/$name; done`, "")
	f.allows("echo real; cat", "real\nplanted")
}
