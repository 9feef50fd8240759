package roles

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/internal/yamldoc"
	"github.com/paddock-app/paddock/manifests"
)

// stockRoles returns the first layer.
func stockRoles() (*Set, error) {
	set := &Set{}
	for _, file := range manifests.StockRoles() {
		l := newLayer(File{Name: file.Name, Data: file.Data}, set, true)
		l.readRoles(l.root.Fields()[0])
		if err := l.problems.Err(); err != nil {
			return nil, err
		}
		set = l.set
	}
	return set, nil
}

var stockNames = sync.OnceValue(func() (names []string) {
	for _, file := range manifests.StockRoles() {
		names = append(names, strings.TrimSuffix(path.Base(file.Name), ".yml"))
	}
	return names
})

// readStock gives the same keys to each stock role. A problem that only some of them have says which.
func (l *layer) readStock(v yamldoc.Value) {
	known, affected := len(l.problems), map[Problem][]string{}
	for _, name := range stockNames() {
		l.readRole(name, v)
		for _, p := range l.edits[len(l.edits)-1].problems {
			affected[p] = union(affected[p], []string{name})
		}
	}
	for i, p := range l.problems[known:] {
		if !slices.Equal(affected[p], stockNames()) {
			l.problems[known+i].Cause += " (for " + strings.Join(affected[p], " and ") + ")"
		}
	}
}

// giveKeys lets each stock role that names no credentials use its agent's key, if the operator has
// defined one. Without this a stock role could not run until the operator had edited it.
func (l *layer) giveKeys(defined []yamldoc.Value) {
	for _, name := range stockNames() {
		role := l.set.roles[name].clone()
		if len(role.Origins[keyCredentials]) > 0 {
			continue
		}
		descriptor, _ := agent.Lookup(role.Agent.Kind) // An unknown kind has no keys.
		for _, v := range defined {
			if _, inEnv := role.Env[v.Key]; !inEnv && descriptor.Provider.HasKey(v.Key) {
				role.Credentials = append(role.Credentials, v.Key)
				role.Origins[keyCredentials] = append(role.Origins[keyCredentials], Origin{l.file, v.Line()})
			}
		}
		l.set.roles[name] = role
	}
}
