package config

import (
	"cmp"

	"github.com/paddock-app/paddock/internal/yamldoc"
)

// Notes says where roles keep their notes.
type Notes struct {
	Backend NotesBackend
	// URL, APIKey and Workspace are those of Neo4j Agent Memory. Only an admin key needs Workspace.
	URL       string
	APIKey    Secret
	Workspace string
}

// NotesBackend names where notes are stored. The zero value is [NotesInStore].
type NotesBackend string

// The backends.
const (
	NotesInStore NotesBackend = "store"
	NotesInNeo4j NotesBackend = "neo4j"
)

func (r *reader) readNotes(v yamldoc.Value) {
	n := &r.config.Notes
	var hasKey bool
	v.Read(yamldoc.Readers{
		"backend": func(v yamldoc.Value) {
			n.Backend, _ = yamldoc.OneOf(v, "a place for notes", NotesInStore, NotesInNeo4j)
		},
		"neo4j_url": r.deferring(func(v yamldoc.Value) { n.URL = readURL(v) }),
		"neo4j_api_key": func(v yamldoc.Value) {
			hasKey = true
			r.deferring(func(v yamldoc.Value) { n.APIKey, _ = readSecret(v) })(v)
		},
		"neo4j_workspace": r.deferring(func(v yamldoc.Value) { n.Workspace, _ = v.Word() }),
	})
	n.URL = cmp.Or(n.URL, "https://memory.neo4jlabs.com/v1")
	switch {
	case n.Backend == NotesInNeo4j && !hasKey:
		v.Fail("has no neo4j_api_key", `add neo4j_api_key: "${NEO4J_API_KEY}"`)
	case n.Backend != NotesInNeo4j && hasKey:
		v.Warn("has a neo4j_api_key that is not used", "add backend: neo4j, or remove the key")
	}
}
