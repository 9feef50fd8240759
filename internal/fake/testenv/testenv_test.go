package testenv_test

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/paddock-app/paddock/internal/fake/testenv"
)

// recorder notes how a test was ended.
type recorder struct {
	testing.TB
	ending string
}

func (r *recorder) Skipf(format string, args ...any)  { r.end("skip: "+format, args...) }
func (r *recorder) Fatalf(format string, args ...any) { r.end("fail: "+format, args...) }

func (r *recorder) end(format string, args ...any) {
	r.ending = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func TestMissingProgramSkipsUnlessStrict(t *testing.T) {
	for strict, want := range map[string]string{"": "skip", "1": "fail"} {
		t.Setenv("PADDOCK_TEST_STRICT", strict)
		r := &recorder{TB: t}
		done := make(chan struct{})
		go func() {
			defer close(done)
			testenv.Program(r, "sh")
			testenv.Program(r, "no-such-program")
		}()
		<-done
		if want += ": missing prerequisite: no-such-program is not on PATH"; !strings.HasPrefix(r.ending, want) {
			t.Errorf("ended with %q, want %q", r.ending, want)
		}
	}
}

func TestUnprivilegedIsNotRoot(t *testing.T) {
	t.Run("in a subtest (named oddly)", func(t *testing.T) {
		testenv.Unprivileged(t, func(t *testing.T) {
			if os.Geteuid() == 0 {
				t.Error("running as root")
			}
			testenv.ShortDir(t)
		})
	})
}
