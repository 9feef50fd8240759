//go:build !linux || !(amd64 || arm64)

package calls

import (
	"errors"

	"github.com/paddock-app/paddock/internal/confine/wire"
)

// Trapped is empty on this platform, where no shell's sandbox opens.
func Trapped() []wire.Trap { return nil }

// Server does nothing on this platform.
type Server struct{}

// NewServer returns a Server.
func NewServer(Config) *Server { return &Server{} }

// Serve fails on this platform.
func (*Server) Serve() error { return errors.ErrUnsupported }

// Expect does nothing on this platform.
func (*Server) Expect() {}

// Bypass does nothing on this platform.
func (*Server) Bypass() (end func() error) { return func() error { return nil } }
