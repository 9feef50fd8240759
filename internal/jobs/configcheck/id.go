package configcheck

import "strings"

// ID is what a check run's external id says about it. Only the App can set that, so it is trusted.
type ID struct {
	// Delivery is the event that the check answers, which keeps a repeated job from writing it twice.
	Delivery string
	// Digest identifies the change that the check showed.
	Digest     string
	ApprovedBy string
	// RefusedTo is somebody who pressed the button without being an admin. It is not kept.
	RefusedTo string
}

func (id ID) String() string {
	return strings.Join([]string{"config", id.Delivery, id.Digest, id.ApprovedBy}, "/")
}

// ParseID reads an external id, and reports whether it is that of a config check.
func ParseID(externalID string) (ID, bool) {
	parts := strings.Split(externalID, "/")
	if len(parts) != 4 || parts[0] != "config" {
		return ID{}, false
	}
	return ID{Delivery: parts[1], Digest: parts[2], ApprovedBy: parts[3]}, true
}
