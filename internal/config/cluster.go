package config

import (
	"net/url"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/yamldoc"
)

// minLease leaves a worker time to renew a lease, which it does six times in one.
const minLease = 3 * time.Second

// readDatabase does not repeat the value, which may hold a password.
func readDatabase(v yamldoc.Value) Secret {
	if v.IsEmpty() {
		return ""
	}
	text, ok := v.Text()
	if !ok {
		return ""
	}
	u, err := url.Parse(text)
	switch {
	case !strings.HasPrefix(text, "postgres://") && !strings.HasPrefix(text, "postgresql://"):
		v.Fail("is not a Postgres URL", "write it like postgres://paddock:${PASSWORD}@db.example.com/paddock, or remove it to use SQLite in data_dir")
	// A slash in a password ends the host early, and the rest would show in errors as the database's name.
	case err != nil || strings.Contains(text, "#") || strings.Contains(u.Path+u.RawQuery, "@"):
		v.Fail("is not a valid URL", "percent-encode any @ / ? # % or space in the user and the password, or leave the password out and set PGPASSWORD")
	default:
		return Secret(text)
	}
	return ""
}

// DatabasePassword returns the password in the database's URL, if there is one.
func (c *Config) DatabasePassword() Secret {
	u, err := url.Parse(string(c.Database))
	if err != nil {
		return ""
	}
	if password, found := u.User.Password(); found {
		return Secret(password)
	}
	return Secret(u.Query().Get("password"))
}

func readLease(v yamldoc.Value) time.Duration {
	lease, ok := v.Duration()
	if ok && lease < minLease {
		v.Fail("is less than "+minLease.String(), "give a worker that is merely busy time to answer; the default is 30s")
	}
	return lease
}
