package runner

import (
	"context"
	"fmt"
	"os"

	"github.com/paddock-app/paddock/internal/confine/wire"
	"github.com/paddock-app/paddock/mcp"
	"github.com/paddock-app/paddock/sandbox"
)

const shimFlag = "--paddock-mcp-shim"

// init makes this process an [mcp.Shim] if it was started as one. Every sandbox has the binary of the program
// that opened it, whatever that program's main does.
func init() { //nolint:gochecknoinits // see above
	if len(os.Args) != 3 || os.Args[1] != shimFlag {
		return
	}
	if err := mcp.Shim(context.Background(), os.Args[2], os.Getenv(mcpTokenVariable)); err != nil {
		fmt.Fprintln(os.Stderr, "paddock:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// shimCommand returns the command line of a shim for the server at url.
func shimCommand(layout sandbox.Layout, url string) []string {
	self := wire.InitPath
	if !layout.Confined {
		self, _ = os.Executable() // No sandbox opens without it.
	}
	return []string{self, shimFlag, url}
}
