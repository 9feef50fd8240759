//go:build !linux || !(amd64 || arm64)

package confine

import (
	"errors"
	"os"

	"github.com/paddock-app/paddock/internal/confine/wire"
)

var errPlatform = errors.New("the jail needs Linux on amd64 or arm64: use container mode here")

// FilterCalls fails on this platform.
func FilterCalls() error { return errPlatform }

// CanFenceSockets is false on this platform.
func CanFenceSockets() bool { return false }

// FenceSockets fails on this platform.
func FenceSockets([]string) error { return errPlatform }

// FenceExec fails on this platform.
func FenceExec([]string) error { return errPlatform }

// MendRenames fails on this platform.
func MendRenames(string) error { return errPlatform }

// CheckTrap fails on this platform.
func CheckTrap() error { return errPlatform }

// Trap fails on this platform.
func Trap([]wire.Trap, []string) ([]*os.File, error) { return nil, errPlatform }

// CheckMount fails on this platform.
func CheckMount(string) (device, inode uint64, err error) { return 0, 0, errPlatform }
