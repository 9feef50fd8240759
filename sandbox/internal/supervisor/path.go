package supervisor

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/sandbox/internal/environ"
)

// maxShebang is as much of a script's first line as the kernel reads.
const maxShebang = 256

// lookPath searches the PATH of env, where [os/exec.LookPath] would search the init's own. It skips
// relative entries, which an image may have, since they lead into the workspace.
func lookPath(name string, env []string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	for _, dir := range slices.DeleteFunc(searchPath(env), isRelative) {
		program := filepath.Join(dir, name)
		if info, err := os.Stat(program); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return program, nil
		}
	}
	return "", errNotFound
}

func searchPath(env []string) []string { return filepath.SplitList(environ.Value(env, "PATH")) }

func isRelative(path string) bool { return !filepath.IsAbs(path) }

// leadPath returns env with dirs, which are relative to root, at the front of its PATH.
func leadPath(env []string, root string, dirs []string) []string {
	var front []string
	for _, dir := range dirs {
		front = append(front, filepath.Join(root, dir))
	}
	return environ.With(env, "PATH", strings.Join(append(front, searchPath(env)...), ":"))
}

// pinInterpreter looks up on env's PATH the interpreter that a script leaves to /usr/bin/env, which would
// search the PATH that the script is given. It returns the file to run and its arguments. A script
// with a relative path is the workspace's own, and is left as it is.
func pinInterpreter(program string, args, env []string) (string, []string, error) {
	words := shebang(program)
	if isRelative(program) || len(words) < 2 || filepath.Base(words[0]) != "env" {
		return program, args, nil
	}
	name := 1 + slices.IndexFunc(words[1:], func(word string) bool { return word[0] != '-' && !strings.Contains(word, "=") })
	interpreter, err := lookPath(words[name], env)
	words[name] = interpreter
	words = slices.DeleteFunc(words, func(word string) bool { return word == "-S" }) // They are split already.
	return words[0], slices.Concat(words, []string{program}, args[1:]), err
}

// shebang returns the words of a script's first line, or nil for any other file.
func shebang(program string) []string {
	file, err := os.Open(program)
	if err != nil {
		return nil
	}
	defer file.Close()
	head := make([]byte, maxShebang)
	n, _ := file.Read(head) // What cannot be read is no script.
	line, _, _ := strings.Cut(string(head[:n]), "\n")
	if command, ok := strings.CutPrefix(line, "#!"); ok {
		return strings.Fields(command)
	}
	return nil
}
