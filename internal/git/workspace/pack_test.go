package workspace

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"slices"
	"testing"
)

// packOf returns a pack with copies of one entry, and a checksum of zeros.
func packOf(copies int, header, data []byte) []byte {
	entry := bytes.NewBuffer(slices.Clone(header))
	deflater := zlib.NewWriter(entry)
	_, _ = deflater.Write(data)
	_ = deflater.Close()
	pack := binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(copies))
	return slices.Concat(pack, bytes.Repeat(entry.Bytes(), copies), make([]byte, 20))
}

// deltasTo returns a pack of deltas that each claim a result of the given size.
func deltasTo(copies int, size uint64) []byte {
	delta := binary.AppendUvarint([]byte{1}, size)
	return packOf(copies, []byte{offsetDelta<<4 | byte(len(delta)), 1}, delta)
}

func TestMeasurePack(t *testing.T) {
	const blob = 3 << 4
	for _, test := range []struct {
		name string
		pack []byte
		want Kind
	}{
		{"small blobs", packOf(2, []byte{blob | 2}, []byte("hi")), ""},
		{"a delta at the limit", deltasTo(1, maxObjectBytes), ""},
		{"a delta past it", deltasTo(1, maxObjectBytes+1), Oversized},
		{"deltas that add up", deltasTo(21, maxObjectBytes), Oversized},
		{"a size that would overflow", packOf(1, binary.AppendUvarint([]byte{0x80 | blob}, 1<<60), nil), Oversized},
		{"too many objects", []byte("PACK\x00\x00\x00\x02\xff\xff\xff\xff"), Oversized},
		{"more data than claimed", packOf(1, []byte{blob | 1}, []byte("hi")), Malformed},
	} {
		var got Kind
		err := measurePack(bufio.NewReader(bytes.NewReader(test.pack)))
		if refusal, ok := errors.AsType[*HeldError](err); ok {
			got = refusal.Findings[0].Kind
		}
		if got != test.want {
			t.Errorf("%s: got %v, want %q", test.name, err, test.want)
		}
	}
}

func FuzzBundle(f *testing.F) {
	header := []byte("# v2 git bundle\n-" + noCommit + " start\n" + noCommit + " HEAD\n\n")
	f.Add(slices.Concat(header, deltasTo(2, 9)))
	f.Add(slices.Concat(header, packOf(1, append([]byte{refDelta<<4 | 2}, make([]byte, 20)...), []byte{1, 1})))
	f.Fuzz(func(t *testing.T, data []byte) {
		r := bufio.NewReader(bytes.NewReader(data))
		header, err := readBundleHeader(r)
		if err == nil {
			if !objectID.MatchString(header.head) {
				t.Errorf("accepted %q as a commit", header.head)
			}
			err = measurePack(r)
		}
		if _, ok := errors.AsType[*HeldError](err); err != nil && !ok {
			t.Errorf("got %v, want a finding", err)
		}
	})
}

func FuzzTree(f *testing.F) {
	f.Add([]byte("100644 .mcp.json\x0001234567890123456789"))
	f.Fuzz(func(t *testing.T, data []byte) {
		entries, _ := parseTree(data)
		for _, entry := range entries {
			if !objectID.MatchString(entry.id) {
				t.Errorf("%q has the id %q", entry.name, entry.id)
			}
		}
		classify(entries, true)
	})
}
