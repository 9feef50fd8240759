package live

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/paddock-app/paddock/internal/cli/doctor"
	"github.com/paddock-app/paddock/internal/config"
	"github.com/paddock-app/paddock/internal/confine/secret"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/webhook"
)

const maxQuote = 400

// log is the record. Whatever is not Paddock's own text goes through [log.quote] or [log.redact].
type log struct {
	findings []doctor.Finding
	secrets  *secret.Set
	// masks are applied in order.
	masks []mask
}

type mask struct {
	pattern     *regexp.Regexp
	replacement string
}

func newLog(cfg *config.Config, repo webhook.Repo) *log {
	l := &log{secrets: cfg.Secrets(), masks: []mask{
		{regexp.MustCompile(`\bgh[a-z]_[\w.-]+`), "[token]"},
		{regexp.MustCompile(`(https?://[^\s?"']+)\?[^\s"']*`), "$1?QUERY"},
		{regexp.MustCompile(`[\w.+\[\]-]+@[\w-]+(\.[\w-]+)+`), "EMAIL"},
		{regexp.MustCompile(`\b\d{1,3}(\.\d{1,3}){3}\b|\[[0-9a-f]*:[0-9a-f:.]*\]|\b([0-9a-f]{1,4}::?){3,7}[0-9a-f]{1,4}\b`), "ADDRESS"},
		{regexp.MustCompile(`(proxyconnect tcp:|resolve proxy:).*`), "$1 PROXY"},
	}}
	for _, address := range []string{cfg.GitHub.URL, cfg.GitHub.APIURL, cfg.PublicURL} {
		if u, err := url.Parse(address); err == nil && !strings.HasSuffix("."+u.Hostname(), ".github.com") {
			l.hide(u.Hostname(), "HOST")
		}
	}
	l.hide(cfg.CAFile, "CA_FILE")
	l.hide(repo.FullName(), "OWNER/REPO")
	l.hide(repo.Owner, "OWNER")
	l.hide(repo.Name, "REPO")
	return l
}

// hide keeps a name out of what is quoted from now on.
func (l *log) hide(name, replacement string) {
	if name != "" {
		pattern := regexp.MustCompile(`(?i)(^|[^[:alnum:]]|%2F|%3A)` + regexp.QuoteMeta(name) + `($|[^[:alnum:]])`)
		l.masks = append(l.masks, mask{pattern, "${1}" + replacement + "${2}"})
	}
}

func (l *log) redact(text string) string {
	text = l.secrets.Redact(text)
	for _, m := range l.masks {
		for range 2 { // Neighbours share the character between them.
			text = m.pattern.ReplaceAllString(text, m.replacement)
		}
	}
	return fmt.Sprintf("%.*s", maxQuote, strings.Join(strings.Fields(text), " "))
}

func (l *log) quote(err error) string {
	if err == nil {
		return "no error"
	}
	return l.redact(record.Explain(err))
}

func (l *log) add(status doctor.Status, remedy, check, format string, args []any) {
	l.findings = append(l.findings, doctor.Finding{Check: check, Status: status, Detail: fmt.Sprintf(format, args...), Remedy: remedy})
}

// holds records that GitHub did as Paddock assumes.
func (l *log) holds(check, format string, args ...any) { l.add(doctor.OK, "", check, format, args) }

// differs records something that was not tried, or that keeps no session from working.
func (l *log) differs(check, format string, args ...any) {
	l.add(doctor.Warn, "see that check under --live in docs/operators/doctor.md", check, format, args)
}

// broken records an assumption that does not hold.
func (l *log) broken(check, format string, args ...any) {
	l.add(doctor.Fail, "if the cause is not in your own set-up, send this record to Paddock's maintainers", check, format, args)
}
