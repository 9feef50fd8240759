package sandbox

import (
	"context"
	"errors"
	"os"
)

// UsableModes returns the modes that this host can open now without an engine, for which see [Engine.Ping].
// It tries a jail, in a directory that it makes under dir. [Open] says what any other mode lacks.
func UsableModes(ctx context.Context, dir string) []Mode {
	modes := []Mode{None}
	if tryJail(ctx, dir) == nil {
		modes = append(modes, Claude, Box)
	}
	return modes
}

func tryJail(ctx context.Context, parent string) error {
	dir, err := os.MkdirTemp(parent, "trial")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	spec := Spec{Mode: Claude, Workspace: dir + "/work", Scratch: dir + "/scratch", Throwaway: true}
	if err := errors.Join(os.Mkdir(spec.Workspace, 0o700), os.Mkdir(spec.Scratch, 0o700)); err != nil {
		return err
	}
	box, err := Open(ctx, spec)
	if err == nil {
		_ = box.Close() // It opened, which was the question.
	}
	return err
}
