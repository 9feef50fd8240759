package workspace

import (
	"bufio"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// A few kilobytes of pack can stand for terabytes, so these are checked before git sees it.
const (
	maxObjectBytes   = 100 << 20 // also the most that GitHub accepts
	maxExpandedBytes = 2 << 30
	maxObjects       = 500_000
)

// The types of pack entry that describe an object as changes to another.
const (
	offsetDelta = 6
	refDelta    = 7
)

// measurePack reads a pack to its end and refuses one that would expand past the limits.
func measurePack(r *bufio.Reader) error {
	var header struct {
		Signature        [4]byte
		Version, Objects uint32
	}
	if binary.Read(r, binary.BigEndian, &header) != nil || string(header.Signature[:]) != "PACK" {
		return held(Malformed, "the work holds no git pack")
	}
	if header.Objects > maxObjects {
		return held(Oversized, "the work has more than %d objects", maxObjects)
	}
	entries := packEntries{pack: r, inflated: bufio.NewReader(nil)}
	var total uint64
	for range header.Objects {
		size, err := entries.next()
		if err != nil {
			return held(Malformed, "the pack is damaged: %v", err)
		}
		if size > maxObjectBytes {
			return held(Oversized, "the work has a file larger than %d MiB", maxObjectBytes>>20)
		}
		if total += size; total > maxExpandedBytes {
			return held(Oversized, "the work expands to more than %d GiB", maxExpandedBytes>>30)
		}
	}
	const checksumBytes = 20
	if rest, _ := r.Discard(checksumBytes + 1); rest != checksumBytes {
		return held(Malformed, "the pack does not end with its checksum")
	}
	return nil
}

// packEntries steps through the entries of a pack, as gitformat-pack(5) describes them.
type packEntries struct {
	pack     *bufio.Reader
	inflater io.Reader
	inflated *bufio.Reader
}

// next skips an entry and returns the most memory that its object takes. After a size past
// maxObjectBytes it must not be called again.
func (p *packEntries) next() (uint64, error) {
	kind, stored, err := p.readHeader()
	if err != nil {
		return 0, err
	}
	if stored > maxObjectBytes {
		return stored, nil
	}
	if resetter, ok := p.inflater.(zlib.Resetter); ok {
		err = resetter.Reset(p.pack, nil)
	} else {
		p.inflater, err = zlib.NewReader(p.pack)
	}
	if err != nil {
		return 0, err
	}
	data := &io.LimitedReader{R: p.inflater, N: int64(stored) + 1}
	p.inflated.Reset(data)

	var result uint64
	if kind == offsetDelta || kind == refDelta {
		// A delta starts with the size of its base and the size of its result.
		for range 2 {
			if result, err = binary.ReadUvarint(p.inflated); err != nil {
				return 0, err
			}
		}
	}
	if _, err := io.Copy(io.Discard, p.inflated); err != nil {
		return 0, err
	}
	if data.N != 1 {
		return 0, errors.New("an entry is not the size that it claims")
	}
	return max(stored, result), nil
}

func (p *packEntries) readHeader() (kind byte, size uint64, err error) {
	first, err := p.pack.ReadByte()
	if err != nil {
		return 0, 0, err
	}
	kind, size = first>>4&7, uint64(first&15)
	if first&0x80 != 0 {
		high, err := binary.ReadUvarint(p.pack)
		if err != nil {
			return 0, 0, fmt.Errorf("an entry's size: %w", err)
		}
		size |= min(high, maxObjectBytes) << 4
	}
	switch kind {
	case offsetDelta:
		_, err = binary.ReadUvarint(p.pack) // another encoding, but of the same length
	case refDelta:
		_, err = p.pack.Discard(20)
	}
	return kind, size, err
}
