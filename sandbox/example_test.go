package sandbox_test

import (
	"context"
	"fmt"
	"os"

	"github.com/paddock-app/paddock/sandbox"
)

// Mode None runs anywhere and confines nothing. With mode Claude the same code runs the command in
// a bubblewrap jail.
func Example() {
	workspace, err := os.MkdirTemp("", "workspace")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(workspace)
	scratch, err := os.MkdirTemp("", "scratch")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)

	spec := sandbox.Spec{Mode: sandbox.None, Workspace: workspace, Scratch: scratch}
	layout, err := spec.Layout()
	if err != nil {
		panic(err)
	}
	spec.Env = []string{"PATH=" + layout.Path, "HOME=" + layout.Home, "TMPDIR=" + layout.Temp}

	ctx := context.Background()
	box, err := sandbox.Open(ctx, spec)
	if err != nil {
		panic(err)
	}
	defer box.Close()
	exit, err := box.Run(ctx, sandbox.Cmd{Args: []string{"sh", "-c", "echo hello; exit 3"}, Stdout: os.Stdout})
	fmt.Println(exit.Code, err)
	// Output:
	// hello
	// 3 <nil>
}
