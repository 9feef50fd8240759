package roles_test

import (
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/paddock-app/paddock/roles"
)

// A repository may change the operator's role, as far as the ceiling allows.
func Example() {
	operator, err := roles.Load(roles.File{Name: "operator.yml", Data: []byte(`
ceiling:
  hosts: [proxy.golang.org]
roles:
  fixer:
    agent: {command: [./fix.sh]}
`)}, os.Getenv)
	if err != nil {
		log.Fatal(err)
	}

	for _, host := range []string{"proxy.golang.org", "example.com"} {
		text := fmt.Appendf(nil, "roles: {fixer: {sandbox: {network: {allow: [%s]}}}}", host)
		set, err := operator.Apply(roles.File{Name: ".github/paddock.yml", Data: text})
		if problems, refused := errors.AsType[roles.Problems](err); refused {
			fmt.Println(host, "is refused at line", problems[0].Line)
			continue
		}
		fixer, _ := set.Get("fixer")
		fmt.Println(fixer.Sandbox.Network.Allow, "is allowed by", fixer.Origin("sandbox.network.allow"))
	}
	// Output:
	// [proxy.golang.org] is allowed by .github/paddock.yml:1
	// example.com is refused at line 1
}
