package tokens_test

import (
	"context"
	"fmt"
	"os"

	"github.com/paddock-app/paddock/internal/fake/fakehub"
	"github.com/paddock-app/paddock/tokens"
)

func ExampleApp_Lease() {
	check := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	// A local stand-in for GitHub, with an App that is installed on one repository.
	dir, err := os.MkdirTemp("", "tokens")
	check(err)
	defer os.RemoveAll(dir)
	gitHub, err := fakehub.Start(fakehub.Config{Dir: dir, Report: check})
	check(err)
	defer gitHub.Close()
	repo := gitHub.CreateRepo("acme/widgets", fakehub.Files{"README.md": "Widgets"})
	key, err := os.ReadFile(gitHub.KeyFile())
	check(err)

	app, err := tokens.NewApp(tokens.Config{AppID: fakehub.AppID, PrivateKey: key, APIURL: gitHub.APIURL(), Transport: gitHub.Client().Transport})
	check(err)
	lease := app.Lease(tokens.Scope{
		Installation: repo.InstallationID(), RepoID: repo.ID(), Permissions: tokens.Permissions{tokens.Contents: tokens.Read},
	})

	ctx := context.Background()
	first, err := lease.Token(ctx)
	check(err)
	second, err := lease.Token(ctx)
	check(err)
	fmt.Println("the token is reused:", first == second)

	check(lease.Revoke(ctx))
	_, err = lease.Token(ctx)
	fmt.Println(err)
	// Output:
	// the token is reused: true
	// the token has been revoked
}
