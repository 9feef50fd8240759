package disk

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
)

const (
	ballastName = "paddock-ballast"
	// ballastFiles are many, since a volume can also run out of inodes.
	ballastFiles = 512
	// lastFiles are kept for a restart, in case whatever filled the volume takes the others' space too.
	lastFiles = ballastFiles / 4
)

// ballast is a directory of files that only take up space, to be deleted when the volume is full.
type ballast string

// ballastFor returns how much ballast a volume of that size gets.
func ballastFor(size Amount) Amount {
	return Amount{min(size.Bytes/16, 64<<20), min(size.Files, ballastFiles)}
}

func (b ballast) file(i int) string { return filepath.Join(string(b), strconv.Itoa(i)) }

// fill makes whichever files are missing.
func (b ballast) fill(bytes int64) error {
	if err := os.Mkdir(string(b), 0o700); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	size := bytes / ballastFiles
	for i := range ballastFiles {
		if info, err := os.Lstat(b.file(i)); err == nil && info.Size() >= size {
			continue
		}
		file, err := os.Create(b.file(i))
		if err != nil {
			return err
		}
		if err := errors.Join(allocate(file, size), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// release deletes all files but the first few.
func (b ballast) release(keep int) {
	for i := keep; i < ballastFiles; i++ {
		_ = os.Remove(b.file(i)) // it may have gone already
	}
}

// writeNoise writes what no filesystem can compress.
func writeNoise(file *os.File, size int64) error {
	_, err := io.CopyN(file, rand.Reader, size)
	return err
}
