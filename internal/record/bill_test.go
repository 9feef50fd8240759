package record

import (
	"fmt"
	"testing"

	"github.com/paddock-app/paddock/internal/confine/meter"
	"github.com/paddock-app/paddock/internal/run/agent"
	"github.com/paddock-app/paddock/roles"
)

func TestBill(t *testing.T) {
	counted, spent := meter.Usage{{Model: "big", InputTokens: 10, CostUSD: 2}}, Spending{CostUSD: 2, Tokens: 10}
	for name, c := range map[string]struct {
		run  Run
		want string
	}{
		"never started":           {Run{Outcome: roles.Failed}, "[]"},
		"before its first call":   {Run{Turns: 1}, "[]"},
		"metered":                 {Run{Usage: counted, Spent: spent}, "[{big {2 10} false}]"},
		"crashed in a request":    {Run{Usage: counted, Spent: spent, Charged: Spending{CostUSD: 1, Tokens: 5}}, "[{big {2 10} false} {asked {1 5} true}]"},
		"partly unmetered":        {Run{Usage: counted, Spent: spent, Unmetered: []string{"KEY"}}, "[{big {2 10} false} {asked {0 0} true}]"},
		"has a key, and no count": {Run{Turns: 1, Outcome: roles.Done}, "[{asked {0 0} true}]"},
		"released":                {Run{Spent: spent, Agent: agent.Result{Usage: &agent.Usage{CostUSD: 2}}}, "[{asked {2 10} false}]"},
		"released, tokens only":   {Run{Spent: Spending{Tokens: 10}, Agent: agent.Result{Usage: &agent.Usage{CostUnknown: true}}}, "[{asked {0 10} true}]"},
	} {
		s := Session{Run: c.run}
		s.Role = roles.Role{Agent: roles.Agent{Model: "asked"}, Credentials: []string{"KEY"}}
		if got := fmt.Sprint(s.Bill().Items); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
