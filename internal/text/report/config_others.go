package report

import "slices"

// Others is what a change to an organisation's file does to the rest of its repositories.
type Others struct {
	// Compared counts them, and Effects has those that are worth a word.
	Compared int
	Effects  []Effect
}

// Effect is what the change does to one repository.
type Effect struct {
	Kind EffectKind
	// Repo and Detail are empty for a private repository, if the check is public.
	Repo, Detail string
}

// EffectKind is a sort of [Effect].
type EffectKind int

// The kinds. Unread is for a repository of which nothing is known.
const (
	Breaks EffectKind = iota + 1
	Widens
	Unread
)

func (o Others) count(kind EffectKind) (n int) {
	for _, e := range o.Effects {
		if e.Kind == kind {
			n++
		}
	}
	return n
}

func repositories(n int) string {
	if n == 1 {
		return "1 repository"
	}
	return number(n) + " repositories"
}

func addOtherRepositories(p *page, o Others) {
	if o.Compared == 0 {
		return
	}
	p.add("This file also applies to " + repositories(o.Compared) + " besides this one.")
	addEffects(p, o, Breaks, "Breaks ", "Why")
	addEffects(p, o, Widens, "Widens roles in ", "What is wider")
	addEffects(p, o, Unread, "Could not read ", "Why")
	if slices.ContainsFunc(o.Effects, func(e Effect) bool { return e.Repo == "" }) {
		p.add("Anybody can read this check, so it does not name private repositories. " +
			"The operator can see them with `paddock inventory --with FILE`, and in the service's log.")
	}
}

// addEffects gives the repositories that fare alike one row.
func addEffects(p *page, o Others, kind EffectKind, heading, about string) {
	var details []string
	alike, private := map[string][]string{}, 0
	for _, e := range o.Effects {
		switch {
		case e.Kind != kind:
		case e.Repo == "":
			private++
		default:
			if alike[e.Detail] == nil {
				details = append(details, e.Detail)
			}
			alike[e.Detail] = append(alike[e.Detail], e.Repo)
		}
	}
	if private == 0 && details == nil {
		return
	}
	p.add("### " + heading + repositories(o.count(kind)))
	if details != nil {
		table(p, []string{"Repositories", about}, details, func(detail string) []string { return []string{p.codes(alike[detail]), p.text(detail)} })
	}
	if private > 0 {
		p.add("Private, and so not named: " + repositories(private) + ".")
	}
}
