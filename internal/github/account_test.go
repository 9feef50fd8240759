package github_test

import (
	"testing"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/internal/github"
)

func TestAnAccountLeavesHalfOfTheHourToSessions(t *testing.T) {
	f := newFixture(t, true)
	repo := f.repo("acme")
	f.fake.Limit(fakehub.Limits{RequestsPerHour: 20})
	account := repo.Account()
	defer account.Close(t.Context())
	members, err := account.Members(t.Context())
	read := -1
	for ; err == nil; read++ {
		_, _, err = members[0].Contents().File(t.Context(), "dir/file", "")
	}
	if read < 5 || read > 10 || !github.RateLimited(err) {
		t.Errorf("read %d files, and then got %v", read, err)
	}
	if _, found, err := repo.Contents().File(t.Context(), "dir/file", ""); !found || f.fake.Limited() > 0 {
		t.Errorf("a session got %v, and GitHub refused %d requests", err, f.fake.Limited())
	}
}
