package workspace

import (
	"context"
	"errors"
	"io"

	"github.com/paddock-app/paddock/internal/secret"
)

// Collected is what became of the work in a clone. The zero value says that the agent changed nothing.
type Collected struct {
	// Bundled says that a complete bundle was written.
	Bundled bool
	// Held says why the work must never be pushed. The bundle, if there is one, is for export.
	Held []Finding
	// Omitted is what the agent left that the bundle's HEAD lacks. HEAD is sound without it.
	Omitted []Finding
}

// Redact takes secrets out of the findings, which quote names that the agent chose.
func (c Collected) Redact(secrets *secret.Set) {
	redactFindings(c.Held, secrets)
	redactFindings(c.Omitted, secrets)
}

func redactFindings(findings []Finding, secrets *secret.Set) {
	for i := range findings {
		f := &findings[i]
		f.Path, f.Detail = secrets.Redact(f.Path), secrets.Redact(f.Detail)
	}
}

// Collect writes the work in c to w as a git bundle.
func (m *Mirror) Collect(ctx context.Context, c Clone, leftovers Leftovers, run RunFunc, w io.Writer) (Collected, error) {
	err := m.Bundle(ctx, c, leftovers, run, w)
	if errors.Is(err, ErrNoChange) {
		return Collected{}, nil
	}
	return Collected{Bundled: err == nil}, err
}
