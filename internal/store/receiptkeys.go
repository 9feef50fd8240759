package store

import (
	"context"
	"crypto/ed25519"
	"database/sql"
	"errors"
)

// ReceiptKeys are the key that signs receipts, which all workers share, and those that did before it.
type ReceiptKeys struct{ *core }

// Current returns the key that signs, and makes it if there is none.
func (s ReceiptKeys) Current(ctx context.Context) (ed25519.PrivateKey, error) {
	key, err := currentReceiptKey(ctx, s.db)
	if !errors.Is(err, sql.ErrNoRows) {
		return key, err
	}
	err = s.transact(ctx, func(tx *sql.Tx) (err error) {
		if key, err = currentReceiptKey(ctx, tx); errors.Is(err, sql.ErrNoRows) {
			key, err = addReceiptKey(ctx, tx)
		}
		return err
	})
	return key, err
}

// Rotate makes a new key the current one, and keeps only the public half of the old.
func (s ReceiptKeys) Rotate(ctx context.Context) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `UPDATE receipt_keys SET seed = NULL`)
		if err == nil {
			_, err = addReceiptKey(ctx, tx)
		}
		return err
	})
}

// Public returns the public half of every key that there has been, newest first.
func (s ReceiptKeys) Public(ctx context.Context) ([][]byte, error) {
	rows, err := s.db.QueryContext(ctx, `SELECT public_key FROM receipt_keys ORDER BY generation DESC`)
	return collect(rows, err, scanOne[[]byte])
}

func currentReceiptKey(ctx context.Context, db querier) (ed25519.PrivateKey, error) {
	seed, err := scanOne[[]byte](db.QueryRowContext(ctx, `SELECT seed FROM receipt_keys ORDER BY generation DESC LIMIT 1`))
	if err != nil {
		return nil, err
	}
	if len(seed) != ed25519.SeedSize {
		return nil, errors.New(`the store's key for receipts is damaged; replace it with "paddock receipt rotate"`)
	}
	return ed25519.NewKeyFromSeed(seed), nil
}

func addReceiptKey(ctx context.Context, tx *sql.Tx) (ed25519.PrivateKey, error) {
	public, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	_, err = tx.ExecContext(ctx,
		`INSERT INTO receipt_keys (generation, public_key, seed) VALUES ((SELECT coalesce(max(generation), 0) + 1 FROM receipt_keys), $1, $2)`,
		[]byte(public), key.Seed())
	return key, err
}
