package config

import "github.com/paddock-app/paddock/internal/yamldoc"

// Telemetry names the collector to which box mode relays an agent's own telemetry.
type Telemetry struct {
	// URL is the collector's base for OTLP over HTTP. If it is empty nothing is relayed.
	URL string
	// Authorization, if set, is the value of that header. No sandbox sees it.
	Authorization Secret
}

func (r *reader) readTelemetry(v yamldoc.Value) {
	t := &r.config.Telemetry
	hasURL := false
	v.Read(yamldoc.Readers{
		"otlp_url":      func(v yamldoc.Value) { t.URL, hasURL = readURL(v), true },
		"authorization": r.deferring(func(v yamldoc.Value) { t.Authorization, _ = readSecret(v) }),
	})
	if !hasURL {
		v.Fail("has no otlp_url", "add one, like otlp_url: http://localhost:4318")
	}
}
