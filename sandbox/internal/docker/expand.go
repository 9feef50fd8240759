package docker

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/paddock-app/paddock/sandbox/internal/environ"
)

// maxVariableBytes stops entries that each double the last.
const maxVariableBytes = 32 << 10

var variable = regexp.MustCompile(`^([A-Za-z_]\w*)=([^\x00-\x08\x0a-\x1f]*)$`)

// expand returns an image's variables with more entries, each of which may use those before it as $NAME,
// ${NAME}, ${NAME:-default} or ${NAME:+alternative}.
func expand(image, entries []string) ([]string, error) {
	env := environ.Override([]string{"PATH=" + UsualPath}, image)
	var resolve func(string) string
	resolve = func(reference string) string {
		name, modifier, _ := strings.Cut(reference, ":")
		value := environ.Value(env, name)
		if value == "" && strings.HasPrefix(modifier, "-") || value != "" && strings.HasPrefix(modifier, "+") {
			return os.Expand(modifier[1:], resolve)
		}
		return value
	}
	for _, entry := range entries {
		parts := variable.FindStringSubmatch(entry)
		if parts == nil {
			return nil, fmt.Errorf("the build's env has %.60q: write each entry as NAME=value, on one line", entry)
		}
		value := os.Expand(parts[2], resolve)
		if len(value) > maxVariableBytes {
			return nil, fmt.Errorf("the build's env makes %s longer than %d KiB: shorten it", parts[1], maxVariableBytes>>10)
		}
		env = environ.With(env, parts[1], value)
	}
	return env, nil
}
