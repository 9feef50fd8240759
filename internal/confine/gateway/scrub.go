package gateway

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/paddock-app/paddock/internal/confine/secret"
)

// askForPlain asks for a response that can be searched. A value cannot be recognised once it is compressed or cut into ranges.
func askForPlain(header http.Header) {
	header.Set("Accept-Encoding", "identity")
	header.Del("Sec-WebSocket-Extensions")
	header.Del("Range")
}

// scrubResponse takes real values out of a response's header, body and trailer.
func scrubResponse(resp *http.Response, secrets *secret.Set) error {
	scrubHeader(resp.Header, secrets)
	if resp.StatusCode == http.StatusSwitchingProtocols {
		return scrubWebSocket(resp, secrets)
	}
	if resp.Body == http.NoBody {
		return nil
	}
	plain, err := decoded(resp)
	if err != nil {
		return err
	}
	resp.Header.Del("Content-Encoding")
	resp.Header.Del("Content-Length")
	resp.ContentLength = -1
	resp.Body = scrubbedBody{Reader: secrets.Reader(plain), raw: resp.Body, resp: resp, secrets: secrets}
	return nil
}

func scrubHeader(header http.Header, secrets *secret.Set) {
	for _, values := range header {
		for i, value := range values {
			values[i] = secrets.Redact(value)
		}
	}
}

// decoded undoes the compression of a server that was asked for none.
func decoded(resp *http.Response) (io.Reader, error) {
	switch encoding := strings.ToLower(strings.Join(resp.Header.Values("Content-Encoding"), ",")); encoding {
	case "", "identity":
		return resp.Body, nil
	case "gzip":
		return gzip.NewReader(resp.Body)
	default:
		return nil, fmt.Errorf("the response is encoded as %q, so it cannot be searched for credentials", encoding)
	}
}

func scrubWebSocket(resp *http.Response, secrets *secret.Set) error {
	server, ok := resp.Body.(io.ReadWriteCloser)
	if !ok || resp.Header.Get("Sec-WebSocket-Extensions") != "" {
		return errors.New("the connection's new protocol cannot be searched for credentials")
	}
	resp.Body = struct {
		io.Reader
		io.WriteCloser
	}{newFrameScrubber(server, secrets), server}
	return nil
}

// scrubbedBody also scrubs the trailers, which the proxy copies after it has closed the body.
type scrubbedBody struct {
	io.Reader
	raw     io.Closer
	resp    *http.Response
	secrets *secret.Set
}

func (b scrubbedBody) Close() error {
	err := b.raw.Close()
	scrubHeader(b.resp.Trailer, b.secrets)
	return err
}

// finalOnly drops informational responses, whose headers the proxy would pass on unseen.
type finalOnly struct{ http.ResponseWriter }

func (f finalOnly) WriteHeader(status int) {
	if status >= http.StatusOK {
		f.ResponseWriter.WriteHeader(status)
	}
}

func (f finalOnly) Unwrap() http.ResponseWriter {
	return f.ResponseWriter
}
