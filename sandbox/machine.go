package sandbox

import (
	"os"
	"runtime"

	"github.com/paddock-app/paddock/sandbox/internal/jail"
)

// Hostname is the machine's name in every mode that confines its commands.
const Hostname = jail.Hostname

// OrdinaryEnv returns, as NAME=value, what programs expect of any machine: a user's name and shell, a locale
// with UTF-8, and the home of rustup, which a private HOME would hide. An image has its own locale and toolchains.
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
	if s.Mode.TakesImage() {
		return env
	}
	// Codex runs commands in the user's shell, and models write them for bash.
	if _, err := os.Stat("/bin/bash"); err == nil && layout.Placeholders {
		env = append(env, "SHELL=/bin/bash")
	}
	if home := jail.RustupHome(); home != "" {
		env = append(env, "RUSTUP_HOME="+home)
	}
	if layout.Brokered { // The agent's own sandbox has no locale's files. The broker sets one for what it starts.
		return env
	}
	if runtime.GOOS == "darwin" {
		return append(env, "LANG=en_US.UTF-8")
	}
	return append(env, "LANG=C.UTF-8")
}
