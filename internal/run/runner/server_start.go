package runner

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/paddock-app/paddock/internal/tail"
	"github.com/paddock-app/paddock/mcp"
	"github.com/paddock-app/paddock/roles"
)

// startTimeout is how long an agent must wait for the role's servers, so that it is the broker that gives up on
// one. A start is several requests, and each has the server's timeout.
func startTimeout(role roles.Role) time.Duration {
	longest := mcp.DefaultTimeout
	for _, server := range role.MCP {
		longest = max(longest, server.Timeout)
	}
	return 3 * longest
}

// lastWords has the end of each stdio server's standard error, by name.
type lastWords struct {
	mu    sync.Mutex
	words map[string]string
}

func (w *lastWords) set(name, text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.words == nil {
		w.words = map[string]string{}
	}
	w.words[name] = cmp.Or(text, w.words[name])
}

func (w *lastWords) of(name string) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.words[name]
}

func serverFact(name string) string { return "MCP server " + name }

// noteFailedServers adds to result the servers that did not start. The endpoint must have been closed.
func noteFailedServers(job Job, endpoint *mcp.Handler, words *lastWords, result *Result) {
	for _, name := range slices.Sorted(maps.Keys(job.Role.MCP)) {
		err := endpoint.StartFailure(name)
		if err == nil {
			continue
		}
		reason := err.Error()
		if said := words.of(name); !strings.Contains(reason, said) {
			reason += "\n" + said
		}
		result.FailedServers = append(result.FailedServers, roles.FailedServer{Name: name, Reason: job.Secrets.Redact(tail.PlainText(reason))})
		for i, fact := range result.Posture.Facts {
			if fact.Name == serverFact(name) {
				result.Posture.Facts[i].Value = "did not start"
			}
		}
	}
}
