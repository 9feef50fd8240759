package jail

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strings"
)

var (
	errNotLinux = errors.New("claude mode needs bubblewrap, which exists only on Linux: " +
		"run Paddock in a Linux virtual machine, or set sandbox.enforcer: claude-code to use Claude Code's own sandbox")
	errNoBubblewrap = errors.New("claude mode needs bwrap, which is not on PATH: " +
		"install the bubblewrap package (apt install bubblewrap, dnf install bubblewrap)")
)

func findBubblewrap() (string, error) {
	if runtime.GOOS != "linux" {
		return "", errNotLinux
	}
	path, err := exec.LookPath("bwrap")
	if err != nil {
		return "", errNoBubblewrap
	}
	return path, nil
}

// remedy says how to fix a host on which bubblewrap failed with message.
func remedy(message string, setting func(name string) string) string {
	mentions := func(words ...string) bool {
		for _, word := range words {
			if strings.Contains(message, word) {
				return true
			}
		}
		return false
	}
	switch {
	case strings.HasSuffix(setting("kernel/osrelease"), "-Microsoft"):
		return "WSL1 has no namespaces; convert the distribution with wsl --set-version NAME 2"
	case mentions("Unknown option"):
		return "install bubblewrap 0.4 or later"
	case mentions("maximum number of arguments"):
		return "list fewer paths, or keep hidden and denied ones out of large directories that a list opens"
	case mentions("mount proc"):
		return "the container that Paddock runs in masks /proc; start it with --security-opt systempaths=unconfined"
	case !mentions("namespace", "uid map", "RTM_NEW", "make / slave", "pivot_root"):
		return "check that the paths in the role's filesystem lists exist and that Paddock's user can reach them"
	// AppArmor lets the namespace be made and then refuses its use. A container sees its host's setting.
	case setting("kernel/apparmor_restrict_unprivileged_userns") == "1" && mentions("uid map", "RTM_NEW"):
		return "AppArmor restricts user namespaces; give bwrap a profile that allows userns: on Ubuntu 24.04, " +
			"copy manifests/apparmor/bwrap (from the .deb, /usr/share/paddock/apparmor/bwrap) to /etc/apparmor.d and run systemctl reload apparmor; " +
			"from 25.04 on, copy nothing, and see that Ubuntu's own bwrap-userns-restrict is loaded and that bwrap is /usr/bin/bwrap"
	case setting("kernel/unprivileged_userns_clone") == "0":
		return "user namespaces are off; run sysctl -w kernel.unprivileged_userns_clone=1"
	case setting("user/max_user_namespaces") == "0":
		return "user namespaces are off; run sysctl -w user.max_user_namespaces=16384"
	}
	return "allow Paddock's user to create namespaces: under systemd remove RestrictNamespaces=, " +
		"and in a container use --security-opt seccomp=unconfined --security-opt apparmor=unconfined"
}

func readSetting(name string) string {
	value, _ := os.ReadFile("/proc/sys/" + name) // a setting that this kernel lacks is empty
	return strings.TrimSpace(string(value))
}
