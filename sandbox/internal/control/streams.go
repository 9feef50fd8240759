package control

import (
	"errors"
	"io"
	"os"
	"reflect"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

const (
	// maxPipeSize is the most that an unprivileged process can make a pipe hold.
	maxPipeSize = 1 << 20
	// drainTimeout bounds the wait for a pipe that a process outside the sandbox holds open.
	drainTimeout = time.Second
)

// streams are the standard streams of one command. It gets a terminal as it is, and a pipe in place
// of anything else: a file could be reopened through /proc with more access than it was passed with.
type streams struct {
	inside  []*os.File // the command's ends
	input   *os.File
	outputs []*os.File
	copies  errgroup.Group
}

func openStreams(stdin io.Reader, stdout, stderr io.Writer) (*streams, error) {
	s := &streams{}
	err := s.addInput(stdin)
	if err == nil {
		err = s.addOutput(stdout)
	}
	if err == nil && sameWriter(stdout, stderr) {
		s.inside = append(s.inside, s.inside[1])
	} else if err == nil {
		err = s.addOutput(stderr)
	}
	if err != nil {
		CloseAll(s.inside)
		return nil, errors.Join(err, s.finish())
	}
	return s, nil
}

func (s *streams) addInput(src io.Reader) error {
	if file, ok := src.(*os.File); ok && isTerminal(file) {
		return s.addTerminal(file)
	}
	r, w, err := pipe()
	if err != nil {
		return err
	}
	s.inside, s.input = append(s.inside, r), w
	// Nothing waits for this copy, since a read from src cannot be interrupted.
	go func() {
		defer w.Close()
		if src != nil {
			_, _ = io.Copy(w, src) // a command need not read its input
		}
	}()
	return nil
}

func (s *streams) addOutput(dst io.Writer) error {
	if file, ok := dst.(*os.File); ok && isTerminal(file) {
		return s.addTerminal(file)
	}
	r, w, err := pipe()
	if err != nil {
		return err
	}
	if dst == nil {
		dst = io.Discard
	}
	s.inside, s.outputs = append(s.inside, w), append(s.outputs, r)
	s.copies.Go(func() error { return copyOutput(dst, r) })
	return nil
}

func (s *streams) addTerminal(terminal *os.File) error {
	fd, err := unix.FcntlInt(terminal.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("duplicate the terminal", err)
	}
	s.inside = append(s.inside, os.NewFile(uintptr(fd), terminal.Name()))
	return nil
}

func isTerminal(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0 && term.IsTerminal(int(file.Fd()))
}

// finish delivers what the pipes still hold.
func (s *streams) finish() error {
	_ = s.input.Close()
	for _, output := range s.outputs {
		_ = output.SetReadDeadline(time.Now()) // fails only if the copy is already over
	}
	return s.copies.Wait()
}

// copyOutput copies until the end of src or its deadline. It then reads the rest before writing any
// of it, so that a slow dst loses nothing.
func copyOutput(dst io.Writer, src *os.File) error {
	defer src.Close()
	_, err := io.Copy(struct{ io.Writer }{dst}, struct{ io.Reader }{src})
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	if err := src.SetReadDeadline(time.Now().Add(drainTimeout)); err != nil {
		return err
	}
	rest, _ := io.ReadAll(io.LimitReader(src, maxPipeSize))
	if len(rest) == 0 {
		return nil
	}
	_, err = dst.Write(rest)
	return err
}

// pipe returns a pipe that a command with another user id can reopen as /dev/stdout.
func pipe() (r, w *os.File, err error) {
	if r, w, err = os.Pipe(); err == nil {
		_ = r.Chmod(0o666) // macOS neither allows nor needs it
	}
	return r, w, err
}

func sameWriter(a, b io.Writer) bool {
	return a != nil && reflect.ValueOf(a).Comparable() && a == b
}
