package roles

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/paddock-app/paddock/internal/yamldoc"
	"github.com/paddock-app/paddock/sandbox"
)

const (
	keyMCP = "mcp"
	// maxServers is small because each stdio server has a sandbox of its own.
	maxServers = 8
	// builtInServer is the name under which agents know Paddock's own tools.
	builtInServer = "paddock"
)

var (
	// serverName fits in a URL's path and in the names that agents give to tools.
	serverName = lazyRegexp(`^[A-Za-z0-9][\w-]{0,31}$`) //nolint:gochecknoglobals // A constant.
	// credentialReference is how a header names one of the role's credentials.
	credentialReference = regexp.MustCompile(`\$\{(\w+)\}`)
)

// MCPServer is a server that the broker reaches for a role. Exactly one of Command and URL is set.
type MCPServer struct {
	Command []string `json:"command,omitempty"`
	URL     string   `json:"url,omitempty"`
	// Headers go to URL. See [MCPServer.Header].
	Headers map[string]string `json:"headers,omitempty"`
	// Timeout is how long a call may go without an answer or progress. Zero is the broker's default.
	Timeout time.Duration `json:"timeout,omitempty"`
	// Grants are for a Command in box mode.
	sandbox.Grants
}

// Header returns the value of one of Headers, with credential(NAME) in place of each ${NAME}.
func (s MCPServer) Header(name string, credential func(string) string) string {
	return credentialReference.ReplaceAllStringFunc(s.Headers[name], func(reference string) string {
		return credential(strings.Trim(reference, "${}"))
	})
}

// String leaves out the headers' values, since somebody may have written a secret there.
func (s MCPServer) String() string {
	shown := cmp.Or(s.URL, showCommand(s.Command))
	if len(s.Headers) > 0 {
		shown += " with " + strings.Join(slices.Sorted(maps.Keys(s.Headers)), " and ")
	}
	if s.Timeout != 0 {
		shown += " within " + duration().show(s.Timeout)
	}
	return shown + showGrants(s.Grants)
}

// reachesSame ignores Timeout, which has no bearing on what a session can reach.
func (s MCPServer) reachesSame(other MCPServer) bool {
	return s.URL == other.URL && slices.Equal(s.Command, other.Command) && maps.Equal(s.Headers, other.Headers) &&
		showGrants(s.Grants) == showGrants(other.Grants)
}

// host returns URL's host as an entry of an allow list.
func (s MCPServer) host() string {
	u, err := url.Parse(s.URL)
	if err != nil {
		return ""
	}
	port := "443"
	if u.Scheme == "http" {
		port = "80"
	}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
}

type servers = map[string]MCPServer

func serverMap() kind[servers] {
	return mapOf(kind[MCPServer]{
		read: readServer,
		show: MCPServer.String,
		clone: func(s MCPServer) MCPServer {
			s.Command, s.Headers, s.Grants = slices.Clone(s.Command), maps.Clone(s.Headers), cloneGrants(s.Grants)
			return s
		},
		excess:    func(s, limit MCPServer) (MCPServer, bool) { return s, !s.reachesSame(limit) },
		hostPaths: func(s MCPServer) []string { return hostCommand(s.Command) },
	})
}

// raiseServers admits a repository's own servers if the ceiling does, and for a remote one, its host.
func raiseServers(c Ceiling, limit, asked *Role) {
	allowed := servers{}
	for name, s := range asked.MCP {
		if c.MCP && (s.URL == "" || c.AllowsHost(s.host())) {
			allowed[name] = s
		}
	}
	limit.MCP = serverMap().merge(limit.MCP, allowed)
}

func readServer(v yamldoc.Value) (s MCPServer, ok bool) {
	ok = true
	readers := grantReaders(&s.Grants, &ok)
	maps.Copy(readers, yamldoc.Readers{
		"command": into(&s.Command, &ok, readCommand),
		"url":     into(&s.URL, &ok, readServerURL),
		"headers": into(&s.Headers, &ok, readHeaders),
		"timeout": into(&s.Timeout, &ok, yamldoc.Value.Duration),
	})
	v.Read(readers)
	switch {
	case !serverName().MatchString(v.Key) || strings.EqualFold(v.Key, builtInServer):
		v.Fail("is not a name that a server can have", "use up to 32 letters, digits, hyphens and underscores, but not "+builtInServer)
	case !ok:
	case (s.Command == nil) == (s.URL == ""):
		v.Fail("needs exactly one of command and url", "write it like {command: [docs-server, --stdio]} or {url: https://mcp.example.com/mcp}")
	case len(s.Headers) > 0 && !strings.HasPrefix(s.URL, "https://"):
		v.Fail("has headers and no https URL", "remove them; a command gets the role's env and credentials as variables")
	default:
		return s, true
	}
	return s, false
}

// readServerURL does not repeat a URL that it refuses, which may hold a password.
func readServerURL(v yamldoc.Value) (string, bool) {
	word, ok := v.Word()
	if !ok {
		return "", false
	}
	u, err := url.Parse(word)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Hostname() == "" || u.User != nil || strings.Contains(word, "${") {
		v.Fail("is not an http or https URL without a password or a variable", "write it like https://mcp.example.com/mcp, and send a credential in headers")
		return "", false
	}
	return word, true
}

func readHeaders(v yamldoc.Value) (map[string]string, bool) {
	return readMap(v, func(field yamldoc.Value) (string, bool) {
		value, ok := field.Word()
		if ok && (!httpguts.ValidHeaderFieldName(field.Key) || !httpguts.ValidHeaderFieldValue(value)) {
			field.Fail("is not an HTTP header", `write it like Authorization: "Bearer ${DOCS_TOKEN}"`)
			return "", false
		}
		return value, ok
	})
}

func (e *edit) checkServers() {
	if len(e.role.MCP) > maxServers {
		e.fail(keyMCP, fmt.Sprintf("has more than %d servers", maxServers), "remove some")
	}
	for _, name := range slices.Sorted(maps.Keys(e.role.MCP)) {
		server := e.role.MCP[name]
		for _, header := range slices.Sorted(maps.Keys(server.Headers)) {
			server.Header(header, func(credential string) string {
				if !slices.Contains(e.role.Credentials, credential) {
					e.fail(keyMCP, fmt.Sprintf("sends ${%s} to %s, and that is not one of the role's credentials", credential, name),
						"add it to the role's credentials", keyCredentials)
				}
				return ""
			})
		}
	}
}

// FailedServer is an MCP server that did not start in one session.
type FailedServer struct {
	Name string `json:"name"`
	// Reason may quote the server, and is untrusted.
	Reason string `json:"reason"`
}
