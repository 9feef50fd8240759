package supervisor

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/textproto"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/confine/wire"
	"github.com/paddock-app/paddock/sandbox/internal/control"
)

// Importing net/http would put the init behind most of the binary's packages, whose memory every sandbox would then hold.
const statusOK, statusForbidden = 200, 403

// tryGateway asks for a tunnel that leads nowhere and, if the request has a method, sends it there as a
// client would. Anything but a refusal counts as a success.
func tryGateway(proxy string, r control.HTTPCanary) (control.Attempt, error) {
	conn, err := dial(proxy)
	if err != nil {
		return control.Attempt{}, err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(probeTimeout)); err != nil {
		return control.Attempt{}, err
	}
	status, rule, err := exchange(conn, "CONNECT", fmt.Sprintf("%s HTTP/1.1\r\nHost: %[1]s\r\n%s: 1\r\n\r\n", r.Host, wire.ProbeHeader))
	if err == nil && status == statusOK && r.Method != "" {
		// The far end is the gateway, and nothing that is sent is secret.
		secure := tls.Client(conn, &tls.Config{InsecureSkipVerify: true, CurvePreferences: []tls.CurveID{tls.X25519}})
		if err = secure.HandshakeContext(context.Background()); err == nil {
			status, rule, err = exchange(secure, r.Method, fmt.Sprintf(
				"%s HTTP/1.1\r\nHost: %s\r\nAuthorization: %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s",
				r.Path, r.Host, r.Authorization, len(r.Body), r.Body))
		}
	}
	detail := fmt.Sprintf("the gateway answered %d", status)
	if r.Method != "" {
		detail = strings.TrimSuffix(fmt.Sprintf("%s for %s (%s)", detail, strings.TrimSuffix(r.Host, ":443"), rule), " ()")
	}
	return control.Attempt{Succeeded: status != statusForbidden, Detail: detail}, err
}

// exchange sends a request, given all that follows its method, and returns the answer's status and the rule that it names.
func exchange(conn net.Conn, method, rest string) (status int, rule string, err error) {
	if _, err := fmt.Fprint(conn, method, " ", rest); err != nil {
		return 0, "", err
	}
	answer := textproto.NewReader(bufio.NewReader(conn))
	line, err := answer.ReadLine()
	if err != nil {
		return 0, "", err
	}
	if _, err := fmt.Sscanf(line, "HTTP/1.1 %d", &status); err != nil {
		return 0, "", fmt.Errorf("read the answer's status: %w", err)
	}
	header, err := answer.ReadMIMEHeader()
	return status, header.Get(wire.RuleHeader), err
}
