package wire

import (
	"encoding/binary"
	"errors"
)

// The limits of one message, which are about what the kernel lets a command line have.
const (
	maxMessage = 4 << 20
	maxWords   = 1 << 18
)

var (
	errMalformed = errors.New("malformed message")
	errTooLarge  = errors.New("message is too large")
)

// Numbers are big-endian. A string or a list follows its 32-bit length.
type encoder []byte

func (e *encoder) uint32(n uint32) { *e = binary.BigEndian.AppendUint32(*e, n) }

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
	e.uint32(r.Signal)
	e.string(r.Dir)
	e.strings(r.Args)
	e.strings(r.Env)
}

func (r Reply) encode(e *encoder) {
	e.uint32(r.Code)
	e.string(r.Complaint)
	e.string(r.Path)
	e.strings(r.Args)
	e.strings(r.Env)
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

// string refuses a NUL, at which the kernel would cut short what policy had judged whole.
func (d *decoder) string() string {
	s := d.take(d.uint32())
	for _, b := range s {
		d.failed = d.failed || b == 0
	}
	return string(s)
}

// strings allocates as it reads, so a length that lies costs nothing.
func (d *decoder) strings() (list []string) {
	n := d.uint32()
	d.failed = d.failed || n > maxWords
	for ; n > 0 && !d.failed; n-- {
		list = append(list, d.string())
	}
	return list
}

func (d *decoder) end() error {
	if d.failed || len(d.rest) > 0 {
		return errMalformed
	}
	return nil
}

func decodeRequest(body []byte) (Request, error) {
	d := &decoder{rest: body}
	r := Request{Op: Op(d.number(1)), Signal: d.uint32(), Dir: d.string(), Args: d.strings(), Env: d.strings()}
	return r, d.end()
}

func decodeReply(body []byte) (Reply, error) {
	d := &decoder{rest: body}
	r := Reply{Code: d.uint32(), Complaint: d.string(), Path: d.string(), Args: d.strings(), Env: d.strings()}
	return r, d.end()
}
