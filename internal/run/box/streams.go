package box

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/paddock-app/paddock/internal/confine/wire"
)

// plumbing gives a program its caller's streams. A file reaches it through a pipe: the program's sandbox has
// no Landlock, so there it could be reopened through /proc for more than was decided.
type plumbing struct {
	// ends are the program's.
	ends   []*os.File
	copies sync.WaitGroup
	// unread is this side's copy of the end from which the program reads a file.
	unread *os.File
	input  *os.File
	// fed is the offset in input up to which it has been put in the pipe.
	fed  int64
	feed *os.File
}

func (p *plumbing) connect(streams []*os.File) error {
	var previous fs.FileInfo
	for i, stream := range streams {
		info, err := stream.Stat()
		switch {
		case stream == nil:
			err = p.add(os.OpenFile(os.DevNull, os.O_RDWR, 0))
		case err != nil:
		case !info.Mode().IsRegular():
			if info.IsDir() || onlyNames(stream) {
				return errors.New("paddock: a program's standard streams must be files, pipes, sockets or devices")
			}
			p.ends = append(p.ends, stream)
		case i == 0:
			err = p.connectInput(stream)
		case i == 2 && os.SameFile(previous, info): // one pipe keeps the order
			p.ends = append(p.ends, p.ends[1])
		default:
			err = p.connectOutput(stream)
		}
		if err != nil {
			return err
		}
		previous = info
	}
	return nil
}

func (p *plumbing) add(end *os.File, err error) error {
	p.ends = append(p.ends, end)
	return err
}

func (p *plumbing) connectInput(file *os.File) (err error) {
	if p.fed, err = file.Seek(0, io.SeekCurrent); err != nil {
		return err
	}
	if p.unread, p.feed, err = os.Pipe(); err != nil {
		return err
	}
	p.input = file
	p.copies.Go(func() {
		defer p.feed.Close()
		n, _ := io.Copy(struct{ io.Writer }{p.feed}, io.NewSectionReader(file, p.fed, math.MaxInt64-p.fed)) // a program need not read it all
		p.fed += n
	})
	return p.add(duplicate(p.unread))
}

func (p *plumbing) connectOutput(file *os.File) error {
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	p.copies.Go(func() {
		defer r.Close() // so that the program gets SIGPIPE if the file takes no more
		_, _ = io.Copy(struct{ io.Writer }{file}, struct{ io.Reader }{r})
	})
	return p.add(w, nil)
}

// finish waits for the rest of the output. It moves the input on by what the program has read and no
// further, which leaves a "while read" loop its lines.
func (p *plumbing) finish() {
	wire.CloseAll(p.ends)
	_ = p.feed.Close()
	p.copies.Wait()
	if p.input != nil {
		left, _ := io.Copy(io.Discard, io.LimitReader(p.unread, p.fed))
		_, _ = p.input.Seek(p.fed-left, io.SeekStart)
		_ = p.unread.Close()
	}
}

func duplicate(file *os.File) (*os.File, error) {
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), file.Name()), nil
}

// onlyNames reports whether a descriptor was opened with O_PATH, which needs no decision.
func onlyNames(file *os.File) bool {
	events := []unix.PollFd{{Fd: int32(file.Fd())}}
	_, err := unix.Poll(events, 0)
	return err != nil && !errors.Is(err, unix.EINTR) || events[0].Revents&unix.POLLNVAL != 0
}
