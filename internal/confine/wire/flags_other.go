//go:build !linux

package wire

// closeOnExec is nothing here, where box mode does not run.
const closeOnExec = 0
