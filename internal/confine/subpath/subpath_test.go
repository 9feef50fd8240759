package subpath

import "testing"

func TestWithin(t *testing.T) {
	for _, test := range []struct {
		path, dir string
		want      bool
	}{
		{"/a", "/a", true}, {"/a/b", "/a", true}, {"/a", "/", true}, {"/", "/", true},
		{"/ab", "/a", false}, {"/a", "/a/b", false}, {"/a", "", false}, {"", "/a", false},
	} {
		if got := Within(test.path, test.dir); got != test.want {
			t.Errorf("Within(%q, %q) = %t", test.path, test.dir, got)
		}
	}
}
