package workspace

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestQuotaEndsOnlyACheckoutThatIsPastIt(t *testing.T) {
	for size, want := range map[int]error{1 << 19: nil, 2 << 20: ErrOverQuota} {
		synctest.Test(t, func(t *testing.T) {
			dir, content := t.TempDir(), make([]byte, size)
			ctx, stop := Quota{Bytes: 1 << 20}.Watch(t.Context(), dir)
			defer stop()
			_, _ = rand.Read(content)
			if err := os.WriteFile(dir+"/file", content, 0o600); err != nil {
				t.Fatal(err)
			}
			time.Sleep(10 * time.Second)
			if err := context.Cause(ctx); !errors.Is(err, want) || err != nil && !strings.Contains(err.Error(), "1MiB; raise the role's sandbox.limits.disk") {
				t.Errorf("%d bytes give %v, want %v", size, err, want)
			}
		})
	}
}
