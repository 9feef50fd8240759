package store

import (
	"crypto/ed25519"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"
)

func TestWorkersShareOneReceiptKeyAndFollowItsRotation(t *testing.T) {
	onEachPlace(t, func(t *testing.T, open func() *Store) {
		ctx, workers := t.Context(), []*Store{open(), open(), open()}
		agreed := func() []byte {
			keys := make([]ed25519.PrivateKey, len(workers))
			var group errgroup.Group
			for i, worker := range workers {
				group.Go(func() (err error) {
					keys[i], err = worker.ReceiptKeys.Current(ctx)
					return err
				})
			}
			must(t, group.Wait())
			if !keys[0].Equal(keys[1]) || !keys[0].Equal(keys[2]) {
				t.Error("the workers have different keys")
			}
			return keys[0].Public().(ed25519.PublicKey)
		}
		first := agreed()
		must(t, workers[1].ReceiptKeys.Rotate(ctx))
		second := agreed()

		all, err := workers[0].ReceiptKeys.Public(ctx)
		must(t, err)
		seeds, err := scanOne[int](workers[0].db.QueryRowContext(ctx, `SELECT count(seed) FROM receipt_keys`))
		must(t, err)
		if !cmp.Equal(all, [][]byte{second, first}) || cmp.Equal(first, second) || seeds != 1 {
			t.Errorf("after %x and %x, the store has %x and %d seeds", first, second, all, seeds)
		}
	})
}
