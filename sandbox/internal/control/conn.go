package control

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
)

const (
	headerSize = 4
	maxMessage = 16 << 20
	maxFiles   = 3
)

// Message is what travels in either direction.
type Message interface{ Request | Reply }

// Send writes one message, a length and then a gob, with files attached. JSON would alter an argument
// or a path that is not UTF-8.
func Send[M Message](conn *net.UnixConn, message M, files ...*os.File) error {
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(message); err != nil {
		return err
	}
	body := encoded.Bytes()
	if len(body) > maxMessage {
		return tooLarge(len(body))
	}
	var rights []byte
	if len(files) > 0 {
		fds := make([]int, len(files))
		for i, file := range files {
			fds[i] = int(file.Fd())
		}
		rights = syscall.UnixRights(fds...)
	}
	header := binary.BigEndian.AppendUint32(nil, uint32(len(body)))
	if _, _, err := conn.WriteMsgUnix(header, rights, nil); err != nil {
		return err
	}
	_, err := conn.Write(body)
	return err
}

// Receive reads one message and the files attached to it, which the caller closes.
func Receive[M Message](conn *net.UnixConn) (message M, files []*os.File, err error) {
	header := make([]byte, headerSize)
	rights := make([]byte, syscall.CmsgSpace(4*maxFiles))
	n, rightsSize, _, _, err := conn.ReadMsgUnix(header, rights)
	if err != nil {
		return message, nil, err
	}
	if files, err = parseFiles(rights[:rightsSize]); err != nil {
		return message, nil, err
	}
	if _, err = io.ReadFull(conn, header[n:]); err == nil {
		message, err = decode[M](conn, binary.BigEndian.Uint32(header))
	}
	if err != nil {
		CloseAll(files)
		return message, nil, err
	}
	return message, files, nil
}

func decode[M Message](r io.Reader, size uint32) (message M, err error) {
	if size > maxMessage {
		return message, tooLarge(int(size))
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(r, body); err != nil {
		return message, err
	}
	err = gob.NewDecoder(bytes.NewReader(body)).Decode(&message)
	return message, err
}

func tooLarge(size int) error {
	return fmt.Errorf("control message of %d bytes is over the limit of %d", size, maxMessage)
}

func parseFiles(rights []byte) ([]*os.File, error) {
	messages, err := syscall.ParseSocketControlMessage(rights)
	if err != nil {
		return nil, err
	}
	if len(messages) == 0 {
		return nil, nil
	}
	fds, err := syscall.ParseUnixRights(&messages[0])
	files := make([]*os.File, len(fds))
	for i, fd := range fds {
		files[i] = os.NewFile(uintptr(fd), "stream")
	}
	return files, err
}

// CloseAll closes files that hold nothing unwritten.
func CloseAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

// FileConn turns file into a connection that no child inherits, and closes file.
func FileConn(file *os.File) (*net.UnixConn, error) {
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	unixConn, ok := conn.(*net.UnixConn)
	if !ok {
		return nil, errors.Join(errors.New("control connection is not a Unix socket"), conn.Close())
	}
	return unixConn, nil
}
