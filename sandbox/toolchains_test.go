package sandbox

import (
	"os"
	"strings"
	"testing"
)

func TestToolchainsOnThePathRunAndNothingBesideThemIsOpened(t *testing.T) {
	inJail(t, func(t *testing.T, f *fixture) {
		f.serviceHome()
		program := func(path, reads string) { f.write(path, "#!/bin/sh\ncat $HOST/"+reads+"\n") }
		program("home/.pyenv/shims/py", "home/.pyenv/versions/3/lib")
		f.write("home/.pyenv/versions/3/lib", "pyenv ")
		program("home/.nvm/v20/bin/js", "home/.nvm/v20/include/node/node.h")
		f.write("home/.nvm/v20/include/node/node.h", "nvm ")
		program("home/.cargo/bin/rustup", "home/.rustup/toolchains/stable")
		f.write("home/.rustup/toolchains/stable", "rustup")
		closed := []string{"home/.cargo/credentials.toml", "home/.nvm/v20/etc/npmrc", "home/tools/bin/deploy", "private"}
		for _, path := range closed {
			f.write(path, "secret")
		}
		f.mkdir("data/session/work/versions")
		f.mkdir("data/session/work/shims")
		f.symlink(f.path("private"), "data/session/work/libexec")
		var dirs []string
		for _, dir := range []string{"home/.pyenv/shims", "home/.nvm/v20/bin", "home/.cargo/bin", "home/tools/bin", "data/session/work/shims"} {
			dirs = append(dirs, f.path(dir))
		}
		t.Setenv("PATH", strings.Join(append(dirs, os.Getenv("PATH")), ":"))
		t.Setenv("RUSTUP_HOME", "")

		f.allows("py; js; rustup", "pyenv nvm rustup")
		f.refuses("touch $HOST/home/.rustup/file", readOnly)
		for _, path := range closed {
			f.refuses("cat $HOST/"+path, noSuchFile)
		}
	})
}
