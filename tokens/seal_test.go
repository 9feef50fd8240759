package tokens_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/tokens"
)

func TestASealerOpensWhatItSealedBeforeARotation(t *testing.T) {
	sealer, _ := tokens.NewSealer([]byte("first key"))
	sealed := []tokens.Sealed{sealer.Seal("before")}
	if err := sealer.Rotate([]byte("second key")); err != nil {
		t.Fatal(err)
	}
	sealed = append(sealed, sealer.Seal("after"))
	if got, err := sealer.Open(sealed); err != nil || !slices.Equal(got, []string{"before", "after"}) {
		t.Errorf("got %q, %v", got, err)
	}
	restarted, _ := tokens.NewSealer([]byte("second key"))
	if got, err := restarted.Open(sealed); err == nil || !strings.Contains(err.Error(), "key has changed") || !slices.Equal(got, []string{"after"}) {
		t.Errorf("with only the second key: got %q, %v", got, err)
	}
}
