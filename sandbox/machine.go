package sandbox

import (
	"os"
	"runtime"

	"github.com/paddock-app/paddock/sandbox/internal/jail"
)

// Hostname is the machine's name in every mode that confines its commands.
const Hostname = jail.Hostname

// OrdinaryEnv returns, as NAME=value, what programs expect of any machine: a user's name, a locale with
// UTF-8, and the home of rustup, which a private HOME would hide. An image has its own locale and toolchains.
func (s Spec) OrdinaryEnv() []string {
	layout, _ := s.Layout() // Open reports an unknown mode.
	user := "agent"
	if !layout.Confined {
		user = os.Getenv("USER")
	}
	var env []string
	if user != "" {
		env = append(env, "USER="+user, "LOGNAME="+user)
	}
	if s.Mode.TakesImage() || layout.Brokered {
		return env
	}
	if home := jail.RustupHome(); home != "" {
		env = append(env, "RUSTUP_HOME="+home)
	}
	if runtime.GOOS == "darwin" {
		return append(env, "LANG=en_US.UTF-8")
	}
	return append(env, "LANG=C.UTF-8")
}
