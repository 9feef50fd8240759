package wire

// The headers that a gateway and its sandbox have for each other.
const (
	// RuleHeader names the rule in every refusal, which tells it from a server's own 403.
	RuleHeader = "Paddock-Rule"
	// ProbeHeader marks a CONNECT as a probe's. The gateway decides what travels in such a tunnel as it
	// would anything else, but resolves no name for it and sends nothing on.
	ProbeHeader = "Paddock-Probe"
)
