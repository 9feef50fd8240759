package sandbox

// Area is one side of a sandbox.
type Area string

// The areas, in the order in which they are reported.
const (
	AreaFilesystem  Area = "filesystem"
	AreaNetwork     Area = "network"
	AreaCredentials Area = "credentials"
	AreaProcesses   Area = "processes"
)

// Posture says what a sandbox stops and what it does not, in terms that name no mode.
// Its strings are plain text, never markup.
type Posture struct {
	Mode Mode  `json:"mode"`
	Rows []Row `json:"rows"`
	// Widenings are the ways in which this sandbox is wider than its mode's default, or than no
	// access at all for a mode that confines nothing. Each says what it costs.
	Widenings []string `json:"widenings,omitempty"`
	// Facts identify what the sandbox was built from, such as an image's digest.
	Facts []Fact `json:"facts,omitempty"`
}

// Row is one area of one process. Each entry completes "stopped from …" or "not stopped from …".
type Row struct {
	Process     string   `json:"process"`
	Area        Area     `json:"area"`
	Enforced    []string `json:"enforced"`
	NotEnforced []string `json:"not_enforced"`
}

// Fact is a named value.
type Fact struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Probe is the result of one canary that ran inside a sandbox.
type Probe struct {
	// Name says what was tried, such as "write outside the workspace".
	Name     string  `json:"name"`
	Expected Verdict `json:"expected"`
	Observed Verdict `json:"observed"`
	// Detail is the evidence, such as the error that the attempt met.
	Detail string `json:"detail,omitempty"`
}

// Verdict is how a probe's attempt ended.
type Verdict string

// The verdicts.
const (
	Blocked   Verdict = "blocked"
	Succeeded Verdict = "succeeded"
)
