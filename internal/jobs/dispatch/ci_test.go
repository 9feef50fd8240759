package dispatch

import "testing"

func TestWhichFailureIsNew(t *testing.T) {
	fails, passes := ciResult{app: 1, name: "test", failed: true}, ciResult{app: 1, name: "test"}
	for name, c := range map[string]struct {
		head []ciResult
		base [][]ciResult
		want bool
	}{
		"the base has no such check":             {[]ciResult{fails}, nil, true},
		"it fails on the base too":               {[]ciResult{fails}, [][]ciResult{{fails}}, false},
		"only another App's fails there":         {[]ciResult{fails}, [][]ciResult{{{app: 2, name: "test", failed: true}, passes}}, true},
		"one of two workflows fails on both":     {[]ciResult{fails}, [][]ciResult{{passes, fails}}, false},
		"the second of them fails here as well":  {[]ciResult{fails, fails}, [][]ciResult{{fails, passes}}, true},
		"it runs for the push and for the pull":  {[]ciResult{fails, fails}, [][]ciResult{{fails}}, false},
		"only the base's earlier commit has run": {[]ciResult{fails}, [][]ciResult{nil, {fails}}, false},
		"the base has been mended since":         {[]ciResult{fails}, [][]ciResult{{passes}, {fails}}, true},
	} {
		if got := fails.isNew(c.head, c.base); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
