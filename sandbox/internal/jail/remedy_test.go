package jail

import (
	"strings"
	"testing"
)

func TestRemedyRecognisesTheHost(t *testing.T) {
	const (
		apparmor      = "kernel/apparmor_restrict_unprivileged_userns"
		noPermissions = "bwrap: No permissions to create new namespace, likely because the kernel does not allow non-privileged user namespaces."
	)
	for name, test := range map[string]struct{ message, setting, value, want string }{
		"Ubuntu 24.04, mapping":  {"bwrap: setting up uid map: Permission denied", apparmor, "1", "AppArmor"},
		"Ubuntu 24.04, loopback": {"bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted", apparmor, "1", "AppArmor"},
		"a container on Ubuntu":  {noPermissions, apparmor, "1", "seccomp=unconfined"},
		"a bad path on Ubuntu":   {"bwrap: Can't find source path /cache: Permission denied", apparmor, "1", "filesystem lists"},
		"WSL1":                   {"bwrap: Creating new namespace failed: Invalid argument", "kernel/osrelease", "4.4.0-19041-Microsoft", "wsl --set-version"},
		"a container on WSL2":    {noPermissions, "kernel/osrelease", "5.15.153.1-microsoft-standard-WSL2", "seccomp=unconfined"},
		"a container":            {noPermissions, "", "", "seccomp=unconfined"},
		"a masked /proc":         {"bwrap: Can't mount proc on /newroot/proc: Operation not permitted", "", "", "systempaths=unconfined"},
		"Debian's switch":        {noPermissions, "kernel/unprivileged_userns_clone", "0", "kernel.unprivileged_userns_clone=1"},
		"no namespaces left":     {"bwrap: Creating new namespace failed: No space left on device", "user/max_user_namespaces", "0", "user.max_user_namespaces"},
		"an old bubblewrap":      {"bwrap: Unknown option --as-pid-1", "", "", "0.4 or later"},
		"too many mounts":        {"bwrap: Exceeded maximum number of arguments 9000", "", "", "fewer"},
	} {
		got := remedy(test.message, func(name string) string { return map[string]string{test.setting: test.value}[name] })
		if !strings.Contains(got, test.want) {
			t.Errorf("%s: %q lacks %q", name, got, test.want)
		}
	}
}
