package operator

import (
	"context"
	"fmt"
	"io"

	"github.com/paddock-app/paddock/internal/receipt"
	"github.com/paddock-app/paddock/internal/record"
)

// Receipt prints a session's receipt.
func (c Console) Receipt(ctx context.Context, id string) error {
	session, err := c.Store.Sessions.Get(ctx, id)
	if err != nil {
		return err
	}
	var why string
	switch out := session.Outputs; {
	case out.Receipt.Made():
		_, err := io.Copy(c.Out, c.Store.Streams.Read(ctx, id, record.ReceiptStream))
		return err
	case out.Receipt.Abandoned != "":
		why = "it could not be signed: " + out.Receipt.Abandoned
	case session.State != record.Finished:
		why = "it is still " + string(session.State)
	case out.Push.Commit != "":
		why = "it pushed before Paddock made receipts, or the store was restored from before its push"
	case session.AwaitsApproval():
		why = "its work waits for approval"
	default:
		why = "Paddock pushed no commit for it"
	}
	return fmt.Errorf("session %s has no receipt: %s", id, why)
}

// ReceiptKey prints the public key that signs receipts and, with all, those that did before.
func (c Console) ReceiptKey(ctx context.Context, all bool) error {
	if _, err := c.Store.ReceiptKeys.Current(ctx); err != nil {
		return err
	}
	keys, err := c.Store.ReceiptKeys.Public(ctx)
	if err != nil {
		return err
	}
	if !all {
		keys = keys[:1]
	}
	for _, key := range keys {
		text, err := receipt.PublicKey(key).PEM()
		if err != nil {
			return err
		}
		if _, err := c.Out.Write(text); err != nil {
			return err
		}
	}
	return nil
}

// RotateReceiptKey replaces the key that signs receipts, and prints the new public key.
func (c Console) RotateReceiptKey(ctx context.Context) error {
	if err := c.Store.ReceiptKeys.Rotate(ctx); err != nil {
		return err
	}
	return c.ReceiptKey(ctx, false)
}
