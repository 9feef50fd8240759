package report

// Question returns the comment that puts an agent's question to a person.
func Question(key, login string, w Words) string {
	return marked(key, func(p *page) {
		opening := "The " + p.code(w.Role) + " role has a question:"
		if personLogin.MatchString(login) {
			opening = "@" + login + ", the " + p.code(w.Role) + " role has a question:"
		}
		p.add(opening)
		p.quote(w.Text)
		p.add("Reply in a comment here, and the work goes on from where it stands.")
	})
}

// NothingStoppedNotice returns the comment that tells somebody why their "stop" did nothing.
func NothingStoppedNotice(key, cause string) string {
	return marked(key, func(p *page) { p.add("**Paddock stopped nothing:** " + p.text(cause)) })
}
