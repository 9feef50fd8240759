package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// serviceHome gives the service a home directory of the fixture's own.
func (f *fixture) serviceHome() {
	f.tb.Setenv("HOME", f.mkdir("home"))
}

// replace renames a new file over name, as editors and secret managers do.
func (f *fixture) replace(name, content string) {
	f.tb.Helper()
	f.must(os.Rename(f.write(name+".new", content), f.path(name)))
}

func TestListsOpenPaths(t *testing.T) {
	inJail(t, func(t *testing.T, f *fixture) {
		f.serviceHome()
		f.write("home/notes/file", "notes")
		f.write("docs/file", "docs")
		f.Filesystem = Filesystem{Read: []string{f.symlink("docs", "link"), "~/notes"}, Write: []string{f.mkdir("cache")}}
		f.allows("cat $HOST/link/file $HOST/home/notes/file; echo kept >$HOST/cache/file", "docsnotes")
		f.refuses("touch $HOST/docs/file", readOnly)
		f.refuses("touch $HOST/beside", readOnly)
		if got := f.read("cache/file"); got != "kept\n" {
			t.Errorf("the host sees %q", got)
		}
	})
}

func TestTheRootIsBuiltFromAnAllowlist(t *testing.T) {
	t.Setenv("PATH", "/usr/local/bin:/usr/bin:/bin") // with no toolchain in a home directory
	inJail(t, func(_ *testing.T, f *fixture) {
		f.allows("find /home /root /run /var -mindepth 1; ls -A /tmp; test -x /usr/bin/env", filepath.Base(f.dir))
		f.refuses("cat /etc/shadow", noSuchFile)
		f.allows("id -un; hostname", "agent\npaddock")
	})
}

func TestAnInstallationUnderAHomeDirectoryRuns(t *testing.T) {
	inJail(t, func(t *testing.T, f *fixture) {
		f.serviceHome()
		const prefix = "home/.nvm/versions/node/v20"
		f.write(prefix+"/bin/runtime", "#!/bin/sh\nexec sh \"$@\"\n")
		f.write(prefix+"/lib/node_modules/agent/cli", "#!/usr/bin/env runtime\ncat $HOST/"+prefix+"/lib/node_modules/library/file\n")
		f.write(prefix+"/lib/node_modules/library/file", "installed")
		f.symlink("../lib/node_modules/agent/cli", prefix+"/bin/agent")
		t.Setenv("PATH", f.path(prefix+"/bin")+":"+os.Getenv("PATH"))
		f.write("home/diary", "private")
		f.Commands = []string{"agent", f.write("home/.claude/local/claude", "#!/bin/sh\necho local")}
		f.allows("agent; $HOST/home/.claude/local/claude", "installedlocal")
		f.refuses("cat $HOST/home/diary", noSuchFile)
		f.refuses("touch $HOST/"+prefix+"/bin/agent", readOnly)
	})
}

func TestNamingAProgramOpensNoSecret(t *testing.T) {
	inJail(t, func(_ *testing.T, f *fixture) {
		f.serviceHome()
		f.write("data/session/work/script", "#!"+f.write("private", "the host's"))
		f.Commands = []string{f.write("home/.aws/credentials", "key"), f.path("app.pem"), f.path("data/session/work/script")}
		for _, path := range []string{"home/.aws/credentials", "app.pem", "private"} {
			f.refuses("cat $HOST/"+path, noSuchFile)
		}
	})
}

func TestDenyWins(t *testing.T) {
	t.Parallel()
	inJail(t, func(_ *testing.T, f *fixture) {
		for _, name := range []string{"shared/open", "shared/closed/file", "shared/frozen/file", "data/session/work/a/.env", "data/session/work/go.mod"} {
			f.write(name, "content")
		}
		f.Filesystem = Filesystem{
			Write: []string{f.path("shared"), f.path("shared/closed/file"), f.path("shared/frozen/file")},
			Deny:  []string{f.path("shared/closed"), "a/.env"}, DenyWrite: []string{f.path("shared/frozen"), "go.mod", "not/yet"},
		}
		f.allows("touch $HOST/shared/open a/other; cat a/.env go.mod $HOST/shared/frozen/file", "contentcontent")
		f.refuses("cat $HOST/shared/closed/file", noSuchFile)
		for _, script := range []string{"touch $HOST/shared/frozen/file", "touch go.mod", "touch a/.env", "mkdir -p not/yet"} {
			f.refuses(script, readOnly)
		}
		for _, script := range []string{"mv a b", "rm go.mod", "mv $HOST/shared/closed $HOST/shared/moved"} {
			f.refuses(script, busy)
		}
		f.refuses("ln go.mod alias", "cross-device")
	})
}

func TestFreezingAPathBelowADeniedOneDoesNotShowIt(t *testing.T) {
	t.Parallel()
	inJail(t, func(_ *testing.T, f *fixture) {
		f.write("data/session/work/secrets/deep/key", "secret")
		f.write("data/session/work/.claude/settings.json", "secret")
		f.Throwaway = false
		f.Filesystem = Filesystem{Deny: []string{"secrets", ".claude"}, DenyWrite: []string{"secrets/deep/key"}}
		f.allows("find secrets .claude -mindepth 1", "")
	})
}

func TestHiddenPathsStayHiddenUnderTheWidestLists(t *testing.T) {
	for name, files := range map[string]Filesystem{"read": {Read: []string{"/"}}, "unrestricted": {Unrestricted: true}} {
		t.Run(name, func(t *testing.T) {
			inJail(t, func(t *testing.T, f *fixture) {
				// Outside /tmp, which no list shows.
				dir, err := os.MkdirTemp("/var/tmp", "paddock") //nolint:usetesting // see above
				f.must(err)
				t.Cleanup(func() { f.must(os.RemoveAll(dir)) })
				f.dir = dir
				f.serviceHome()
				f.Workspace, f.Scratch = f.mkdir("data/session/work"), f.mkdir("data/session/scratch")
				f.Hidden = []string{f.path("data"), f.write("app.pem", "secret"), f.write("paddock.yml", "secret")}
				for _, name := range []string{"data/other/work/file", "home/.ssh/id", "home/.aws/credentials", "home/.config/gh/hosts.yml"} {
					f.write(name, "secret")
				}
				f.write("home/open", "no secret")
				f.Filesystem = files
				f.allows(`grep -rl secret "$HOST"; touch file`, f.path("home/open"))
				f.allows("test ! -s /etc/shadow; ls -A /run", "")
				if files.Unrestricted {
					f.allows("touch $HOST/home/open", "")
					f.refuses("mv $HOST $HOST.moved", busy)
				} else {
					f.refuses("touch $HOST/home/open", readOnly)
				}
				f.claims("reading the rest of the machine", false)
				f.claims("Paddock's configuration, key and data", true)
			})
		})
	}
}

func TestNoListOpensAHiddenPath(t *testing.T) {
	t.Parallel()
	inJail(t, func(_ *testing.T, f *fixture) {
		f.write("data/other/file", "secret")
		f.Filesystem = Filesystem{Read: []string{f.path("app.pem"), f.symlink("data", "alias")}, Write: []string{f.path("data/other")}}
		for _, path := range []string{"app.pem", "data/other/file", "alias/other/file"} {
			f.refuses("cat $HOST/"+path, noSuchFile)
		}
	})
}

func TestAHiddenFileStaysHiddenWhenTheHostReplacesIt(t *testing.T) {
	t.Parallel()
	inJail(t, func(_ *testing.T, f *fixture) {
		f.write("beside", "open")
		f.Hidden = append(f.Hidden, f.path("later.pem"))
		f.Filesystem.Read = []string{f.dir}
		f.allows("cat $HOST/beside", "open")
		f.replace("app.pem", "the new key")
		f.write("later.pem", "another key")
		f.refuses("cat $HOST/app.pem", noSuchFile)
		f.refuses("cat $HOST/later.pem", noSuchFile)
	})
}

func TestThePostureAdmitsADenialThatMayNotLast(t *testing.T) {
	t.Parallel()
	inJail(t, func(_ *testing.T, f *fixture) {
		for i := range 600 {
			f.write(fmt.Sprint("crowded/", i), "")
		}
		f.Filesystem = Filesystem{Read: []string{f.path("crowded")}, Deny: []string{f.path("crowded/later")}}
		f.claims("reading a hidden or denied path that the host", false)
	})
}

func TestCredentialStoresOpenOnlyWhenNamed(t *testing.T) {
	inJail(t, func(_ *testing.T, f *fixture) {
		f.serviceHome()
		for _, name := range []string{".ssh/id", ".ssh/known_hosts", ".aws/credentials", ".config/gh/hosts.yml", ".config/editor", ".netrc"} {
			f.write("home/"+name, "content")
		}
		f.Filesystem.Read = []string{"~", "~/.config", "~/.aws", "~/.ssh/known_hosts"}
		f.allows("cd $HOST/home; find . -type f | sort", "./.aws/credentials\n./.config/editor\n./.ssh/known_hosts")
	})
}

func TestLinkLeftInAWritablePathCannotChooseTheNextGrant(t *testing.T) {
	t.Parallel()
	inJail(t, func(_ *testing.T, f *fixture) {
		f.write("cache/v1/tool", "content")
		f.write("private/canary", "canary")
		f.symlink("v1", "cache/current")
		f.Filesystem = Filesystem{Write: []string{f.path("cache")}, Read: []string{f.path("cache/current")}}
		f.allows("cd $HOST/cache; cat current/tool; ln -sfn ../private current", "content")
		f.refusesToOpen("which the sandbox can write")
	})
}

func TestBadListsAreRefusedByName(t *testing.T) {
	t.Parallel()
	inJail(t, func(_ *testing.T, f *fixture) {
		f.symlink(f.mkdir("outside"), "data/session/work/link")
		for reason, files := range map[string]Filesystem{
			"is a link out of the workspace": {Read: []string{"link"}},
			"without wildcards":              {Deny: []string{"*.env"}},
			"does not exist":                 {Write: []string{f.path("missing")}},
			"is not a socket":                {Sockets: []string{f.path("outside")}},
			"the sandbox has its own":        {Write: []string{"/proc/sys"}},
			"the workspace itself is denied": {Deny: []string{"."}},
			"NUL":                            {DenyWrite: []string{"a\x00--bind"}},
		} {
			f.Filesystem = files
			f.refusesToOpen(reason)
		}
		if entries, _ := os.ReadDir(f.Workspace); len(entries) != 1 || !strings.HasSuffix(entries[0].Name(), "link") {
			f.tb.Errorf("the refusals left %v", entries)
		}
	})
}
