package jail

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/subpath"
	"github.com/paddock-app/paddock/sandbox/internal/environ"
)

// Hostname is the name of a jail's machine.
const Hostname = "paddock"

// maxCopied is the size past which a mount is quicker than a copy.
const maxCopied = 256 << 10

// systemPaths are readable in every jail. Of /etc only what programs need is listed: the rest holds
// the host's secrets, all of which a jail started by root would own.
func systemPaths() []string {
	paths := under("/", "usr", "bin", "sbin", "lib", "lib32", "lib64", "libx32", "nix/store", "sys/devices/system/cpu")
	paths = append(paths, under("/etc",
		"alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "localtime", "os-release", "debian_version",
		"ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "pki/tls/certs", "pki/tls/openssl.cnf", "pki/ca-trust",
		"ca-certificates/extracted", "crypto-policies", "fonts", "mime.types", "protocols", "services", "terminfo",
		"maven/m2.conf", "maven/logging", "php", "R", "chromium.d", "chromium/master_preferences",
		"timezone", "shells", "lsb-release", "redhat-release", "alpine-release")...)
	for _, path := range children("/etc") {
		if name := filepath.Base(path); strings.HasPrefix(name, "java") || strings.HasPrefix(name, "python") || strings.HasPrefix(name, "ImageMagick") {
			paths = append(paths, path)
		}
	}
	return paths
}

// supplyEtc gives the jail's user and host their names, unless a list opens the host's own files.
func (p jailPlanner) supplyEtc(config Config) error {
	files := map[string]string{
		"passwd": fmt.Sprintf("agent:x:%s:%[1]s::%s:%s\nnobody:x:65534:65534::/:/bin/false\n", userID, config.Home, LoginShell(config.Env)),
		"group":  fmt.Sprintf("agent:x:%s:\nnogroup:x:65534:\n", userID),
		"hosts":  fmt.Sprintf("127.0.0.1 localhost %s\n::1 localhost\n", Hostname),
	}
	if !p.boxed {
		files["hostname"] = Hostname + "\n"
	}
	for name, content := range files {
		inside, source := filepath.Join("/etc", name), filepath.Join(config.Scratch, name)
		if p.root.covering(inside).fromHost() {
			continue
		}
		if err := os.WriteFile(source, []byte(content), 0o600); err != nil {
			return err
		}
		p.root.mounts[inside] = mount{supplied, source}
	}
	return nil
}

// copyEtc puts copies in place of the small files that are mounted one by one in /etc. Bubblewrap
// reads the whole table of mounts after making each, which is most of the time that it takes.
func (p jailPlanner) copyEtc() {
	if _, hostsOwn := p.root.mounts["/etc"]; hostsOwn {
		return
	}
	for path, m := range p.root.mounts {
		if !subpath.Within(path, "/etc") || m.kind != readable && m.kind != supplied || withinAny(path, p.read) || p.root.covering(filepath.Dir(path)).kind != empty {
			continue
		}
		source := cmp.Or(m.source, path)
		if info, err := os.Lstat(source); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 == 0 && info.Size() <= maxCopied {
			p.root.mounts[path] = mount{copied, source}
		}
	}
}

// credentialStores lists where the host and its users keep secrets.
func credentialStores() []string {
	stores := under("/etc",
		"shadow", "shadow-", "gshadow", "gshadow-", "security/opasswd", "sudoers", "sudoers.d", "ssh", "krb5.keytab",
		"ssl/private", "pki/tls/private", "letsencrypt", "kubernetes", "credstore", "credstore.encrypted",
		"apt/auth.conf", "apt/auth.conf.d", "NetworkManager/system-connections", "wireguard")
	stores = append(stores, "/run/secrets", "/run/credentials", "/var/backups")
	homes := allHomes()
	stores = append(stores, agentFiles(homes)...)
	for _, home := range homes {
		stores = append(stores, under(home,
			".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".netrc", ".git-credentials", ".npmrc", ".pypirc",
			".pgpass", ".vault-token", ".password-store", ".terraform.d",
			".config/gh", ".config/hub", ".config/gcloud", ".config/git/credentials", ".config/containers/auth.json",
			".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".m2/settings.xml",
			".gradle/gradle.properties", ".local/share/keyrings")...)
	}
	return stores
}

// ownHomes are the home directories of the service's user.
func ownHomes() []string {
	var homes []string
	if home := os.Getenv("HOME"); filepath.IsAbs(home) {
		homes = append(homes, resolve(home).real)
	}
	if account, err := user.Current(); err == nil && filepath.IsAbs(account.HomeDir) {
		homes = append(homes, resolve(account.HomeDir).real)
	}
	return slices.Compact(homes)
}

func allHomes() []string {
	homes := slices.Concat(ownHomes(), []string{"/root"}, children("/home"))
	slices.Sort(homes)
	return slices.Compact(homes)
}

// LoginShell returns the shell for the user's entry in /etc/passwd, where some programs look instead of in SHELL.
func LoginShell(env []string) string {
	if shell := environ.Value(env, "SHELL"); shell != "" && !strings.ContainsAny(shell, ":\n") {
		return shell
	}
	return "/bin/sh"
}
