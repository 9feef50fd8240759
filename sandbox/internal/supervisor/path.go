package supervisor

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxShebang is as much of a script's first line as the kernel reads.
const maxShebang = 256

// leadPath returns env with dirs, which are relative to root, at the front of its PATH.
func leadPath(env []string, root string, dirs []string) []string {
	var front string
	for _, dir := range dirs {
		front += filepath.Join(root, dir) + ":"
	}
	env = slices.Clone(env)
	for i, variable := range env {
		if rest, ok := strings.CutPrefix(variable, "PATH="); ok {
			env[i] = "PATH=" + front + rest
		}
	}
	return env
}

// pinInterpreter looks up on env's PATH the interpreter that a script leaves to /usr/bin/env, which would
// search the PATH that the script is given. It returns the file to run and its arguments. A script
// with a relative path is the workspace's own, and is left as it is.
func pinInterpreter(program string, args, env []string) (string, []string, error) {
	words := shebang(program)
	if !filepath.IsAbs(program) || len(words) < 2 || filepath.Base(words[0]) != "env" {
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
