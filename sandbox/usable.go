package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/purge"
	"github.com/paddock-app/paddock/sandbox/internal/confine"
)

// UsableModes returns the modes that this host can open now without an engine, for which see [Engine.Ping].
// It tries a jail, in a directory that it makes under dir. [Open] says what any other mode lacks.
func UsableModes(ctx context.Context, dir string) []Mode {
	modes := []Mode{None}
	if tryJail(ctx, dir, func(*Spec) error { return nil }, func(*Sandbox) error { return nil }) != nil {
		return modes
	}
	if modes = append(modes, Claude); confine.CheckTrap() == nil {
		modes = append(modes, Box)
	}
	return modes
}

// RemoveTrials removes what [UsableModes] left in dir when its process was killed. No call may be using dir.
func RemoveTrials(dir string) error {
	return purge.Matching(dir, func(path string) bool {
		number, isTrial := strings.CutPrefix(filepath.Base(path), "trial")
		_, notRandom := strconv.ParseUint(number, 10, 32)
		return isTrial && notRandom == nil && purge.HoldsOnly(path, "work", "work"+OverlaySuffix, "scratch")
	})
}

// tryJail opens a jail as adjust leaves its Spec, and has it used.
func tryJail(ctx context.Context, parent string, adjust func(*Spec) error, use func(*Sandbox) error) error {
	dir, err := os.MkdirTemp(parent, "trial")
	if err != nil {
		return err
	}
	defer func() { _ = purge.Tree(dir) }() // The caller has its answer.
	spec := Spec{Mode: Claude, Workspace: dir + "/work", Scratch: dir + "/scratch", Throwaway: true}
	if err := errors.Join(os.Mkdir(spec.Workspace, 0o700), os.Mkdir(spec.Scratch, 0o700), adjust(&spec)); err != nil {
		return err
	}
	box, err := Open(ctx, spec)
	if err != nil {
		return err
	}
	defer box.Close()
	return use(box)
}
