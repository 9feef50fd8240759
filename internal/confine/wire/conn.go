package wire

import (
	"encoding/binary"
	"io"
	"os"
	"syscall"
)

const (
	headerSize = 4
	maxFiles   = 3
)

// Socket is a connected Unix stream socket, such as a [net.UnixConn] or an [os.File].
type Socket interface {
	syscall.Conn
	io.ReadWriteCloser
}

// Conn carries messages, each a length and a body. One goroutine may send while another receives.
type Conn struct{ socket Socket }

// NewConn speaks over socket, which it then owns.
func NewConn(socket Socket) *Conn { return &Conn{socket} }

// Dial connects to the broker. The socket blocks, which saves a trip through the poller for each reply.
func Dial(path string) (*Conn, error) {
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	socket := os.NewFile(uintptr(fd), path)
	for err = syscall.EINTR; interrupted(err); {
		err = syscall.Connect(fd, &syscall.SockaddrUnix{Name: path})
	}
	if err != nil {
		_ = socket.Close()
		return nil, &os.PathError{Op: "connect", Path: path, Err: err}
	}
	return NewConn(socket), nil
}

// Close hangs up, which also wakes whoever is waiting for a message.
func (c *Conn) Close() error {
	if raw, err := c.socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = syscall.Shutdown(int(fd), syscall.SHUT_RDWR) })
	}
	return c.socket.Close()
}

// Send sends a request with files attached.
func (c *Conn) Send(request Request, files ...*os.File) error {
	return c.send(request.encode, files)
}

// Answer sends a reply.
func (c *Conn) Answer(reply Reply) error { return c.send(reply.encode, nil) }

// Receive returns the next request and its files, which the caller closes.
func (c *Conn) Receive() (Request, []*os.File, error) { return receive(c, decodeRequest) }

// Await returns the next reply.
func (c *Conn) Await() (Reply, error) {
	reply, files, err := receive(c, decodeReply)
	CloseAll(files)
	return reply, err
}

func (c *Conn) send(encode func(*encoder), files []*os.File) error {
	message := make(encoder, headerSize, 256)
	encode(&message)
	if len(message)-headerSize > maxMessage {
		return errTooLarge
	}
	binary.BigEndian.PutUint32(message, uint32(len(message)-headerSize))
	if len(files) > 0 {
		sent, err := c.sendFiles(message, files)
		if message = message[max(sent, 0):]; err != nil || len(message) == 0 {
			return err
		}
	}
	_, err := c.socket.Write(message)
	return err
}

func (c *Conn) sendFiles(data []byte, files []*os.File) (n int, err error) {
	fds := make([]int, len(files))
	for i, file := range files {
		fds[i] = int(file.Fd())
	}
	err = c.retry(syscall.RawConn.Write, func(fd int) (err error) {
		n, err = syscall.SendmsgN(fd, data, syscall.UnixRights(fds...), nil, 0)
		return err
	})
	return n, err
}

func receive[M Request | Reply](c *Conn, decode func([]byte) (M, error)) (message M, files []*os.File, err error) {
	size, files, err := c.receiveHeader()
	if err == nil && size > maxMessage {
		err = errTooLarge
	}
	if err == nil {
		body := make([]byte, size)
		if _, err = io.ReadFull(c.socket, body); err == nil {
			message, err = decode(body)
		}
	}
	if err != nil {
		CloseAll(files)
		return message, nil, err
	}
	return message, files, nil
}

func (c *Conn) receiveHeader() (size uint32, files []*os.File, err error) {
	header, rights := make([]byte, headerSize), make([]byte, syscall.CmsgSpace(4*maxFiles))
	var n, rightsSize int
	err = c.retry(syscall.RawConn.Read, func(fd int) (err error) {
		n, rightsSize, _, _, err = syscall.Recvmsg(fd, header, rights, closeOnExec)
		return err
	})
	if err != nil {
		return 0, nil, err
	}
	files = parseFiles(rights[:rightsSize])
	_, err = io.ReadFull(c.socket, header[n:])
	return binary.BigEndian.Uint32(header), files, err
}

// retry makes a system call, again whenever it was interrupted or the socket was not ready.
func (c *Conn) retry(when func(syscall.RawConn, func(uintptr) bool) error, call func(fd int) error) error {
	raw, err := c.socket.SyscallConn()
	if err != nil {
		return err
	}
	var result error
	if err := when(raw, func(fd uintptr) bool {
		for result = syscall.EINTR; interrupted(result); {
			result = call(int(fd))
		}
		return result != syscall.EAGAIN //nolint:errorlint // a system call's error is bare
	}); err != nil {
		return err
	}
	return result
}

func interrupted(err error) bool { return err == syscall.EINTR } //nolint:errorlint // a system call's error is bare

func parseFiles(rights []byte) (files []*os.File) {
	messages, _ := syscall.ParseSocketControlMessage(rights) // the kernel wrote them
	for _, message := range messages {
		fds, _ := syscall.ParseUnixRights(&message)
		for _, fd := range fds {
			files = append(files, os.NewFile(uintptr(fd), "file"))
		}
	}
	return files
}

// CloseAll closes files that hold nothing unwritten.
func CloseAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
