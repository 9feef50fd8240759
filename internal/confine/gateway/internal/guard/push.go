package guard

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	maxPushLines   = 1000
	maxLineBytes   = 2048
	maxReasonBytes = 900
	// bandBytes fits the smaller of git's two side bands.
	bandBytes   = 995
	flushPacket = "0000"
)

var (
	updateLine  = regexp.MustCompile(`^([0-9a-f]+) ([0-9a-f]+) ([^\x00-\x20\x7f]+)(?:\x00([ -~]*))?$`)
	shallowLine = regexp.MustCompile(`^shallow [0-9a-f]+$`)
)

// push is the commands that precede the pack in a request to git-receive-pack.
type push struct {
	shallow      []string // whole lines
	updates      []update
	capabilities []string
}

type update struct {
	oldSHA, newSHA, ref string
}

// parsePush reads up to the flush packet, and no further.
func parsePush(r io.Reader) (*push, error) {
	p := &push{}
	for range maxPushLines {
		line, flush, err := readPacket(r)
		if err != nil {
			return nil, err
		}
		if flush {
			return p, nil
		}
		if err := p.add(strings.TrimSuffix(line, "\n")); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("it has more than %d commands", maxPushLines)
}

func (p *push) add(line string) error {
	if shallowLine.MatchString(line) {
		p.shallow = append(p.shallow, line)
		return nil
	}
	m := updateLine.FindStringSubmatch(line)
	if m == nil || len(m[1]) != len(m[2]) || len(m[1]) != 40 && len(m[1]) != 64 {
		return errors.New("a command is not a plain update of a ref (signed pushes are not supported)")
	}
	p.updates = append(p.updates, update{oldSHA: m[1], newSHA: m[2], ref: m[3]})
	p.capabilities = append(p.capabilities, strings.Fields(m[4])...)
	return nil
}

func (p *push) wants(capability string) bool {
	return slices.ContainsFunc(p.capabilities, func(c string) bool { return c == capability || strings.HasPrefix(c, capability+"=") })
}

func (p *push) refs() []string {
	refs := make([]string, len(p.updates))
	for i, u := range p.updates {
		refs[i] = u.ref
	}
	return refs
}

// encode writes the commands out again, so that GitHub reads only what was understood here.
func (p *push) encode() []byte {
	var out []byte
	for _, line := range p.shallow {
		out = appendPacket(out, line)
	}
	for i, u := range p.updates {
		line := u.oldSHA + " " + u.newSHA + " " + u.ref
		if i == 0 {
			line += "\x00 " + strings.Join(p.capabilities, " ")
		}
		out = appendPacket(out, line)
	}
	return append(out, flushPacket...)
}

// rejection returns the status report that refuses every update.
func (p *push) rejection(reason string) []byte {
	reason = strings.Join(strings.Fields(reason), " ")
	if len(reason) > maxReasonBytes {
		reason = strings.ToValidUTF8(reason[:maxReasonBytes], "") + "…"
	}
	report := appendPacket(nil, "unpack ok\n")
	for _, ref := range p.refs() {
		report = appendPacket(report, "ng "+ref+" "+reason+"\n")
	}
	report = append(report, flushPacket...)
	if !p.wants("side-band-64k") && !p.wants("side-band") {
		return report
	}
	var banded []byte
	for chunk := range slices.Chunk(report, bandBytes) {
		banded = appendPacket(banded, "\x01"+string(chunk))
	}
	return append(banded, flushPacket...)
}

func readPacket(r io.Reader) (line string, flush bool, err error) {
	var head [4]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return "", false, err
	}
	if string(head[:]) == flushPacket {
		return "", true, nil
	}
	length, err := strconv.ParseUint(string(head[:]), 16, 16)
	if err != nil || length <= 4 || length > maxLineBytes {
		return "", false, fmt.Errorf("%q is not the length of a command", head[:])
	}
	payload := make([]byte, length-4)
	_, err = io.ReadFull(r, payload)
	return string(payload), false, err
}

func appendPacket(dst []byte, payload string) []byte {
	return fmt.Appendf(dst, "%04x%s", len(payload)+4, payload)
}
