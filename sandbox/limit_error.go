package sandbox

import "fmt"

// Limit names something of which a sandbox can use too much.
type Limit string

// The limits that end a sandbox.
const (
	LimitDisk  Limit = "disk"
	LimitFiles Limit = "files"
	// LimitReserve is the free space that the service keeps on its volume.
	LimitReserve Limit = "reserve"
	// LimitMemory and LimitProcesses end a sandbox only where they are watched. A control group kills one
	// process or refuses a new one instead: see [Exit.OutOfMemory].
	LimitMemory    Limit = "memory"
	LimitProcesses Limit = "processes"
)

// LimitError says that a limit has ended a sandbox, which will run nothing more.
type LimitError struct {
	Limit Limit
	// Amount is the size of the limit in words, such as "32GiB".
	Amount string
	// Largest, if known, is the file or directory that holds most of what the sandbox wrote. It starts at
	// the workspace, $HOME or $TMPDIR. The sandbox chose the name.
	Largest string
	// Deleted says that Largest was a file, and was deleted to give the volume its space back.
	Deleted bool
}

func (e *LimitError) Error() string {
	largest := ""
	if e.Largest != "" {
		largest = fmt.Sprintf("; most of it was in %.200q", e.Largest)
	}
	if e.Deleted {
		largest += ", which was deleted"
	}
	switch e.Limit {
	case LimitMemory:
		return "the sandbox ran out of memory: it used more than " + e.Amount + "; raise the role's sandbox.limits.memory"
	case LimitProcesses:
		return "the sandbox had more than " + e.Amount + " processes and threads; start fewer, or raise the role's sandbox.limits.pids"
	case LimitFiles:
		return "the workspace, home and temp passed their limit of " + e.Amount + largest + "; write fewer files"
	case LimitReserve:
		return "the sandbox was filling the worker's disk, on which Paddock keeps " + e.Amount + " in reserve" + largest +
			"; write less, or give data_dir a larger volume"
	default:
		return "the workspace, home and temp passed their limit of " + e.Amount + largest + "; write less, or raise the role's sandbox.limits.disk"
	}
}
