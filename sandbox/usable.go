package sandbox

import (
	"context"
	"errors"
	"os"
)

// UsableModes returns the modes that this host can open now. It tries a jail, in a directory that it
// makes under dir, and asks the engine if there is one. [Open] says what any other mode lacks.
func UsableModes(ctx context.Context, dir string, engine *Engine) []Mode {
	modes := []Mode{None}
	if tryJail(ctx, dir) == nil {
		modes = append(modes, Claude, Box)
	}
	if engine != nil && engine.Ping(ctx) == nil {
		modes = append(modes, Container)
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
