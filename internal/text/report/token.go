package report

import (
	"maps"
	"slices"

	"github.com/paddock-app/paddock/tokens"
)

// tokenScopeText is the token in one line.
func tokenScopeText(p *page, s Session) string {
	if !s.Token.Issued {
		return ""
	}
	scope := permissionsText(p, s.Token) + " on " + p.code(s.Token.Repo)
	switch {
	case s.Token.Revoked:
		return scope + ", revoked"
	case s.finished():
		return scope + ", ⚠️ **not revoked**"
	}
	return scope
}

func permissionsText(p *page, t Token) string {
	return p.codes(each(slices.Sorted(maps.Keys(t.Permissions)), func(name tokens.Permission) string {
		return string(name) + ": " + string(t.Permissions[name])
	}))
}

func addToken(p *page, s Session) {
	t := s.Token
	if !t.Issued {
		return
	}
	scope := "Limited to " + p.code(t.Repo) + ", with " + permissionsText(p, t) + "."
	if len(t.ReadRepos) > 0 {
		scope += " Separate read-only tokens covered " + p.codes(t.ReadRepos) + "."
	}
	fate := "It will be revoked when the session ends."
	switch {
	case t.Revoked:
		fate = "Revoked when the session ended."
	case s.finished():
		fate = "⚠️ **Paddock could not revoke it.** GitHub expires it an hour after it was issued."
	}
	p.add("### Token")
	p.add(scope + " " + fate)
	if len(t.Withheld) > 0 {
		p.add("Withheld, since this repository is public and they are not: " + p.codes(t.Withheld) +
			". The operator can list them under `may_read_private` in a rule for this repository.")
	}
}
