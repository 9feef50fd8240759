package service

import (
	"io"
	"regexp"
	"time"

	"github.com/rs/zerolog"

	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/confine/secret"
	"github.com/paddock-app/paddock/internal/text/terminal"
)

// Logger is the service's logger, with the secrets that it masks.
type Logger struct {
	zerolog.Logger
	secrets *secret.Set
}

// NewLogger returns the service's logger: readable on a terminal, and otherwise JSON. No line holds
// one of the operator's secrets or an installation token.
func NewLogger(w io.Writer, cfg *config.Config) Logger {
	if terminal.Is(w) {
		w = zerolog.ConsoleWriter{Out: w, TimeFormat: time.TimeOnly}
	}
	redacted := redactingWriter{next: zerolog.SyncWriter(w), secrets: cfg.Secrets(), token: regexp.MustCompile(`ghs_[\w.-]+`)}
	return Logger{zerolog.New(redacted).Level(zerolog.InfoLevel).With().Timestamp().Logger(), redacted.secrets}
}

// redactingWriter relies on zerolog's writing each line whole.
type redactingWriter struct {
	next    io.Writer
	secrets *secret.Set
	token   *regexp.Regexp
}

func (w redactingWriter) Write(line []byte) (int, error) {
	_, err := io.WriteString(w.next, w.token.ReplaceAllLiteralString(w.secrets.Redact(string(line)), secret.Mask))
	return len(line), err
}
