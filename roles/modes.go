package roles

import "github.com/paddock-app/paddock/sandbox"

func modes() []sandbox.Mode { return []sandbox.Mode{sandbox.None, sandbox.Claude, sandbox.Container} }

func confines(mode sandbox.Mode) bool { return mode != sandbox.None }

func defaultLimits() sandbox.Limits { return sandbox.Limits{MemoryBytes: 4 << 30, CPUs: 2, PIDs: 1024} }

func (s Sandbox) unenforceable() []string { return nil }
