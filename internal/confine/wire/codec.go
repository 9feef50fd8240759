package wire

import (
	"encoding/binary"
	"syscall"
)

// The limits of one message. A request's are about what the kernel lets a command line have.
const (
	maxRequest = 2 << 20
	maxWords   = 1 << 16
	maxReply   = 64 << 20
	maxEntries = 1 << 20
)

// Error is a breach of the protocol.
type Error string

func (e Error) Error() string { return string(e) }

const (
	errMalformed Error = "malformed message"
	errTooLarge  Error = "message is too large"
)

// Numbers are big-endian. A string or a list follows its 32-bit length.
type encoder []byte

func (e *encoder) uint32(n uint32) { *e = binary.BigEndian.AppendUint32(*e, n) }
func (e *encoder) int64(n int64)   { *e = binary.BigEndian.AppendUint64(*e, uint64(n)) }

func (e *encoder) string(s string) {
	e.uint32(uint32(len(s)))
	*e = append(*e, s...)
}

func (e *encoder) strings(list []string) {
	e.uint32(uint32(len(list)))
	for _, s := range list {
		e.string(s)
	}
}

func (r Request) encode(e *encoder) {
	*e = append(*e, byte(r.Op))
	e.uint32(r.Flags)
	e.uint32(r.Mode)
	e.int64(r.Time)
	e.string(r.Path)
	e.string(r.Other)
	e.strings(r.Args)
	e.strings(r.Env)
}

func (r Reply) encode(e *encoder) {
	e.uint32(uint32(r.Errno))
	e.uint32(r.Code)
	e.string(r.Complaint)
	e.string(r.Text)
	e.uint32(uint32(len(r.Entries)))
	for _, entry := range r.Entries {
		e.string(entry.Name)
		e.uint32(entry.Mode)
		e.uint32(entry.Links)
		e.int64(entry.Size)
		e.int64(entry.Modified)
		e.int64(entry.Device)
		e.int64(entry.Inode)
	}
}

// decoder yields zero values once it has failed, so that only the end needs a check.
type decoder struct {
	rest   []byte
	failed bool
}

func (d *decoder) take(n uint32) []byte {
	if uint64(n) > uint64(len(d.rest)) {
		d.rest, d.failed = nil, true
		return nil
	}
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

func (d *decoder) number(size uint32) (n uint64) {
	for _, b := range d.take(size) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (d *decoder) uint32() uint32 { return uint32(d.number(4)) }
func (d *decoder) int64() int64   { return int64(d.number(8)) }

// string refuses a NUL, at which the kernel would cut short what policy had judged whole.
func (d *decoder) string() string {
	s := d.take(d.uint32())
	for _, b := range s {
		d.failed = d.failed || b == 0
	}
	return string(s)
}

// list allocates as it reads, so a length that lies costs nothing.
func list[T any](d *decoder, limit uint32, item func() T) (items []T) {
	n := d.uint32()
	d.failed = d.failed || n > limit
	for ; n > 0 && !d.failed; n-- {
		items = append(items, item())
	}
	return items
}

func (d *decoder) end() error {
	if d.failed || len(d.rest) > 0 {
		return errMalformed
	}
	return nil
}

func decodeRequest(body []byte) (Request, error) {
	d := &decoder{rest: body}
	r := Request{
		Op: Op(d.number(1)), Flags: d.uint32(), Mode: d.uint32(), Time: d.int64(),
		Path: d.string(), Other: d.string(), Args: list(d, maxWords, d.string), Env: list(d, maxWords, d.string),
	}
	return r, d.end()
}

func decodeReply(body []byte) (Reply, error) {
	d := &decoder{rest: body}
	r := Reply{Errno: syscall.Errno(d.uint32()), Code: d.uint32(), Complaint: d.string(), Text: d.string()}
	r.Entries = list(d, maxEntries, func() Entry {
		return Entry{
			Name: d.string(), Mode: d.uint32(), Links: d.uint32(),
			Size: d.int64(), Modified: d.int64(), Device: d.int64(), Inode: d.int64(),
		}
	})
	return r, d.end()
}
