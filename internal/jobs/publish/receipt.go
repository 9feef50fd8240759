package publish

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"time"

	"github.com/paddock-app/paddock/internal/receipt"
	"github.com/paddock-app/paddock/internal/record"
)

// signReceipt is the step [record.SignReceipt]. It reads the key each time, so that every worker follows a rotation.
func signReceipt(ctx context.Context, c scope, gitHubURL string) (record.Result, error) {
	s := c.lease.Session
	var decisions receipt.Digest
	if !s.Expired(record.DecisionsStream) {
		hash := sha256.New()
		if _, err := io.Copy(hash, c.read(ctx, record.DecisionsStream)); err != nil {
			return nil, err
		}
		decisions.SHA256 = hex.EncodeToString(hash.Sum(nil))
	}
	key, err := c.store.ReceiptKeys.Current(ctx)
	if err != nil {
		return nil, err
	}
	envelope, err := receipt.Sign(ctx, receipt.New(s, gitHubURL, decisions, time.Now()), key)
	if err != nil {
		return nil, err
	}
	keyID, err := receipt.PublicHalf(key).KeyID()
	if err != nil {
		return nil, err
	}
	stream, err := c.lease.Create(record.ReceiptStream)
	if err != nil {
		return nil, err
	}
	_, err = stream.Write(envelope)
	if err := errors.Join(err, stream.Close()); err != nil {
		return nil, err
	}
	return record.Wrote{Step: record.SignReceipt, Write: record.Write{Commit: s.Outputs.Pushed.Commit, Digest: keyID}}, nil
}
