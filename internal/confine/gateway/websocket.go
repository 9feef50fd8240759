package gateway

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/paddock-app/paddock/internal/confine/secret"
)

// Values from RFC 6455.
const (
	frameFinal      = 0x80
	frameReserved   = 0x70
	frameControl    = 0x08
	frameOpcode     = 0x0f
	frameMasked     = 0x80
	frameLength16   = 126
	frameLength64   = 127
	maxControlBytes = 125
)

var errFrame = errors.New("the server sent a WebSocket frame that cannot be searched for credentials")

// frameScrubber redacts the messages that a WebSocket server sends. Redacting changes lengths, so it
// makes new frames; a message that is small and in one frame stays in one.
type frameScrubber struct {
	src     *bufio.Reader
	secrets *secret.Set
	out     bytes.Buffer // frames ready to be read

	remaining uint64 // payload left in the server's current data frame
	final     bool   // whether that frame ends its message
	opcode    byte   // of the next frame out: zero continues a message
	chunk     []byte
	redactor  io.WriteCloser // writes to clean
	clean     bytes.Buffer
}

func newFrameScrubber(src io.Reader, secrets *secret.Set) *frameScrubber {
	s := &frameScrubber{src: bufio.NewReader(src), secrets: secrets, chunk: make([]byte, copyBufferBytes)}
	s.redactor = secrets.Writer(&s.clean)
	return s
}

func (s *frameScrubber) Read(p []byte) (int, error) {
	for s.out.Len() == 0 {
		if err := s.advance(); err != nil {
			return 0, err
		}
	}
	return s.out.Read(p)
}

// advance consumes one control frame, or one chunk of a data frame.
func (s *frameScrubber) advance() error {
	if s.remaining > 0 {
		return s.passData()
	}
	first, length, err := readFrameHeader(s.src)
	if err != nil {
		return err
	}
	if first&frameControl != 0 {
		return s.passControl(first, length)
	}
	if opcode := first & frameOpcode; opcode != 0 {
		s.opcode = opcode
	}
	s.remaining, s.final = length, first&frameFinal != 0
	return s.passData()
}

func (s *frameScrubber) passData() error {
	chunk := s.chunk[:min(s.remaining, copyBufferBytes)]
	if _, err := io.ReadFull(s.src, chunk); err != nil {
		return err
	}
	s.remaining -= uint64(len(chunk))
	_, _ = s.redactor.Write(chunk) // to a buffer
	first := s.opcode
	if s.final && s.remaining == 0 {
		_ = s.redactor.Close()
		s.redactor = s.secrets.Writer(&s.clean)
		first |= frameFinal
	} else if s.clean.Len() == 0 {
		return nil
	}
	s.out.Write(appendFrame(nil, first, s.clean.Bytes()))
	s.clean.Reset()
	s.opcode = 0
	return nil
}

func (s *frameScrubber) passControl(first byte, length uint64) error {
	if length > maxControlBytes {
		return errFrame
	}
	if _, err := io.ReadFull(s.src, s.chunk[:length]); err != nil {
		return err
	}
	payload := []byte(s.secrets.Redact(string(s.chunk[:length])))
	s.out.Write(appendFrame(nil, first, payload[:min(len(payload), maxControlBytes)]))
	return nil
}

// readFrameHeader returns a frame's first byte and the length of its payload.
func readFrameHeader(r io.Reader) (first byte, length uint64, err error) {
	var head [8]byte
	if _, err := io.ReadFull(r, head[:2]); err != nil {
		return 0, 0, err
	}
	first, length = head[0], uint64(head[1])
	switch {
	case first&frameReserved != 0 || length&frameMasked != 0:
		err = errFrame
	case length == frameLength16:
		_, err = io.ReadFull(r, head[:2])
		length = uint64(binary.BigEndian.Uint16(head[:]))
	case length == frameLength64:
		_, err = io.ReadFull(r, head[:])
		length = binary.BigEndian.Uint64(head[:])
	}
	return first, length, err
}

func appendFrame(dst []byte, first byte, payload []byte) []byte {
	switch n := len(payload); {
	case n < frameLength16:
		dst = append(dst, first, byte(n))
	case n <= math.MaxUint16:
		dst = binary.BigEndian.AppendUint16(append(dst, first, frameLength16), uint16(n))
	default:
		dst = binary.BigEndian.AppendUint64(append(dst, first, frameLength64), uint64(n))
	}
	return append(dst, payload...)
}
