package roles

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
)

// Digest returns the SHA-256, in hex, of the role's name and values. Where they were written does not count.
func (r Role) Digest() string {
	r = r.clone()
	r.Origins = nil
	for i := range r.Sandbox.Policies {
		r.Sandbox.Policies[i].Origin = Origin{}
	}
	values, _ := json.Marshal(r) // Every role is stored in this form.
	return fmt.Sprintf("%x", sha256.Sum256(values))
}
