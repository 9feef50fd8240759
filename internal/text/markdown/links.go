package markdown

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// maxLiveAddress bounds a link, since one definition can serve thousands.
const maxLiveAddress = 1000

// closesNext matches the end of a text after which GitHub takes a link for an issue to close.
var closesNext = regexp.MustCompile(`(?i)(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)\PL*$`)

// Hosts are those to which somebody else's text may link. Each is a host with the port that its addresses
// name, if any. One that starts with "*." stands for those below it.
type Hosts []string

// live returns the address as it is to be written, if it leads to one of the hosts.
func (h Hosts) live(address string) (_ string, ok bool) {
	if len(address) > maxLiveAddress {
		return "", false
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.User != nil {
		return "", false
	}
	host := strings.ToLower(u.Host)
	// What a browser or Markdown would read in another way is no host of ours.
	if strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789.-:") != "" {
		return "", false
	}
	ok = slices.ContainsFunc(h, func(allowed string) bool {
		suffix, below := strings.CutPrefix(strings.ToLower(allowed), "*")
		return host == suffix || below && strings.HasSuffix(host, suffix)
	})
	return u.String(), ok && Inert(u.String()) == u.String()
}
