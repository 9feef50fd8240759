package record

import "slices"

// MissedImages are those that people showed in a prompt's texts, and that the agent did not get. It is a [Result].
type MissedImages struct {
	Count int `json:"count"`
	// Reasons has each once.
	Reasons []string `json:"reasons"`
}

// With returns them and one more.
func (m MissedImages) With(reason string) MissedImages {
	if m.Count++; !slices.Contains(m.Reasons, reason) {
		m.Reasons = append(m.Reasons, reason)
	}
	return m
}

func (m MissedImages) apply(s *Session) { s.Run.MissedImages = m }
