package box

import (
	"path"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/wire"
	"github.com/paddock-app/paddock/internal/run/box/internal/calls"
)

// shellCommands are the host's programs that run in the shell's own sandbox, decided as shell:exec.
func shellCommands() []string {
	return strings.Fields(`bash sh zsh python3 python
		[ arch b2sum base32 base64 basename basenc cat chgrp chmod chown cksum comm cp csplit cut date dd df dir dircolors dirname du
		echo env expand expr factor false fmt fold groups head hostid id install join link ln logname ls md5sum mkdir mkfifo mktemp mv
		nice nl nohup nproc numfmt od paste pathchk pr printenv printf ptx pwd readlink realpath rm rmdir seq sha1sum sha224sum sha256sum
		sha384sum sha512sum shred shuf sleep sort split stat stdbuf sum sync tac tail tee test timeout touch tr true truncate tsort tty
		uname unexpand uniq unlink uptime users vdir wc who whoami yes
		awk clear cmp column curl diff diff3 egrep fgrep file find grep gunzip gzip hexdump hostname jq kill locale patch rev rg sed
		strings tar tree which xargs xxd zcat`)
}

// systemDirs are where the shell's commands are looked for, whatever a script has made of PATH.
func systemDirs() []string { return []string{"/usr/local/bin", "/usr/bin", "/bin"} }

// commandDirs are where a command has its name in the shell's sandbox.
func commandDirs() []string { return append(systemDirs(), wire.AliasDir) }

// commandName returns which of the shell's commands a system file is. The name follows from the file and never from a
// link that the session made. Where several names share a file, the one that the program itself will go by wins.
func (b *Broker) commandName(file, called, argv0 string, inspect calls.Inspector) (string, bool) {
	isFile := func(name string) bool {
		if !slices.Contains(b.commands, name) {
			return false
		}
		return slices.ContainsFunc(commandDirs(), func(dir string) bool {
			found, err := inspect(path.Join(dir, name))
			return err == nil && found.Path == file
		})
	}
	for _, name := range []string{path.Base(argv0), path.Base(called)} {
		if isFile(name) {
			return name, true
		}
	}
	name, known := b.commandFiles(inspect)[file]
	return name, known
}

// commandFiles maps the resolved path of each of the shell's commands to its first name.
func (b *Broker) commandFiles(inspect calls.Inspector) map[string]string {
	b.findCommands.Do(func() {
		b.byFile = map[string]string{}
		for _, name := range slices.Backward(b.commands) {
			for _, dir := range commandDirs() {
				if found, err := inspect(path.Join(dir, name)); err == nil && found.Path != wire.InitPath {
					b.byFile[found.Path] = name
				}
			}
		}
	})
	return b.byFile
}

// shebang returns the interpreter of a script and its one optional argument, as the kernel reads them.
func shebang(head string) []string {
	line, isScript := strings.CutPrefix(head, "#!")
	line, _, _ = strings.Cut(line, "\n")
	line, _, _ = strings.Cut(line, "\x00")
	if line = strings.Trim(line, " \t"); !isScript || line == "" {
		return nil
	}
	if i := strings.IndexAny(line, " \t"); i >= 0 {
		return []string{line[:i], strings.TrimLeft(line[i:], " \t")}
	}
	return []string{line}
}
