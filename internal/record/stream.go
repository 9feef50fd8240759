package record

import (
	"errors"
	"slices"
)

// Stream names a sequence of bytes that is stored beside a session's record.
type Stream string

// A session's streams.
const (
	TranscriptStream Stream = "transcript"
	DecisionsStream  Stream = "decisions"
	// SetupStream is the output of what ran before the agent.
	SetupStream  Stream = "setup"
	BundleStream Stream = "bundle"
	// ConversationStream is what the agent needs to resume. Nobody else is shown it.
	ConversationStream Stream = "conversation"
	// LFSStream is a tar file of the Git LFS objects that go with the bundle.
	LFSStream Stream = "lfs"
	// DiffStream is what the bundle changes, as a patch. Work that is held back has none.
	DiffStream Stream = "diff"
	// ReceiptStream is the signed envelope for the commit that was pushed. It never expires.
	ReceiptStream Stream = "receipt"
)

// ErrExpired means that what was asked for has been deleted.
var ErrExpired = errors.New("deleted at the end of its period under retention")

// Companions returns the two streams that expire together with this one. Either may be this one itself.
func (s Stream) Companions() (Stream, Stream) {
	switch s {
	case TranscriptStream:
		return SetupStream, ConversationStream
	case BundleStream:
		return LFSStream, DiffStream
	default:
		return s, s
	}
}

// Expired reports whether retention has deleted a stream. For [BundleStream] that is the session's work
// in whichever form it was kept.
func (s *Session) Expired(stream Stream) bool {
	return slices.ContainsFunc(s.Run.Expired, func(gone Stream) bool {
		first, second := gone.Companions()
		return stream == gone || stream == first || stream == second
	})
}
