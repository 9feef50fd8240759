package config

import (
	"strings"

	"github.com/paddock-app/paddock/internal/yamldoc"
)

// Signing is the operator's own key for signing commits. If it is zero, GitHub signs them as the App.
type Signing struct {
	SSHKeyFile string
	// Name and Email are the committer's: GitHub verifies a signature against that account's keys.
	Name, Email string
}

func (r *reader) readSigning(v yamldoc.Value) {
	s := &r.config.Signing
	readIdentity := func(v yamldoc.Value) string {
		text, ok := v.Text()
		if ok && strings.ContainsAny(text, "<>\n") {
			v.Reject("part of a git identity", "leave out angle brackets and line breaks")
		}
		return text
	}
	v.Read(yamldoc.Readers{
		"ssh_key_file": func(v yamldoc.Value) { s.SSHKeyFile = r.readPath(v) },
		"name":         func(v yamldoc.Value) { s.Name = readIdentity(v) },
		"email":        func(v yamldoc.Value) { s.Email = readIdentity(v) },
	})
	if *s != (Signing{}) && (s.SSHKeyFile == "" || s.Name == "" || s.Email == "") {
		v.Fail("needs ssh_key_file, name and email", "give the name and a verified address of the account that has the key")
	}
}
