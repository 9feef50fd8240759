package web

import (
	"html/template"
	"io"
	"net/http"
	"net/url"

	"github.com/paddock-app/paddock/internal/receipt"
	"github.com/paddock-app/paddock/internal/record"
	"github.com/paddock-app/paddock/internal/text/report"
)

func showReport(req *sessionRequest) error {
	output := report.Check(req.described())
	return showTab(req, http.StatusOK, "report", []template.HTML{req.html(output.Summary), req.html(output.Text)}, url.Values{})
}

func showVerification(req *sessionRequest) error {
	return showTab(req, http.StatusOK, "verification", req.html(report.VerificationDetail(req.described())), url.Values{})
}

// receiptPage is zero for a session that has no receipt.
type receiptPage struct {
	// Invalid says why the stored receipt does not verify. Nothing that it says is shown then.
	Invalid     string
	Commit, Key string
	Facts       []report.Fact
}

func showReceipt(req *sessionRequest) (err error) {
	var page receiptPage
	if req.session.Outputs.Receipt.Made() {
		if page, err = readReceipt(req); err != nil {
			return err
		}
	}
	return showTab(req, http.StatusOK, "receipt", page, url.Values{})
}

// readReceipt verifies the receipt as a stranger would, so that the page shows what was signed and not what the record says.
func readReceipt(req *sessionRequest) (page receiptPage, err error) {
	envelope, err := io.ReadAll(req.store.Streams.Read(req.ctx(), req.session.ID, record.ReceiptStream))
	if err != nil {
		return page, err
	}
	keys, err := req.store.ReceiptKeys.Public(req.ctx())
	page.Invalid = "the store has no key for it"
	for _, stored := range keys {
		key := receipt.PublicKey(stored)
		if id, _ := key.KeyID(); id != req.session.Outputs.Receipt.Digest {
			continue
		}
		verified, invalid := receipt.Verify(req.ctx(), envelope, []receipt.PublicKey{key})
		if invalid != nil {
			page.Invalid = invalid.Error()
			break
		}
		pem, err := key.PEM()
		return receiptPage{Commit: verified.Commit(), Key: string(pem), Facts: report.ReceiptFacts(verified)}, err
	}
	return page, err
}
