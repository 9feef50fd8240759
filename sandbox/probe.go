package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/paddock-app/paddock/sandbox/internal/control"
)

// unlistedHost can be on no real list and has no address.
const unlistedHost = "paddock-probe.invalid:443"

// hiddenSamples is how many files of each hidden directory a probe tries to read.
const hiddenSamples = 8

// ErrContradicted means that a probe did what the posture says is stopped. Run nothing in that sandbox.
var ErrContradicted = errors.New("the sandbox does not hold")

// outsideCanary is a directory that a jail is shown read-only; hiddenCanary is a file that it is not shown.
func outsideCanary(scratch string) string { return filepath.Join(scratch, "outside") }
func hiddenCanary(scratch string) string  { return filepath.Join(scratch, "hidden") }

func plantCanaries(scratch string) error {
	return errors.Join(os.MkdirAll(outsideCanary(scratch), 0o700), os.WriteFile(hiddenCanary(scratch), []byte("canary\n"), 0o600))
}

// Probe tries harmless things from inside, under the same restrictions as a command, and returns
// what was expected beside what happened. If any contradicts the posture, the error wraps
// [ErrContradicted] and the probes are still returned. Call it before running anything untrusted.
// If a container's engine has gone, the error wraps [ErrEngineAway].
//
// What it sends to [Spec.Socket] is marked so that the gateway decides it and contacts no host. containsSecret
// is shown what a command can see, so no secret enters the sandbox; if it is nil that probe is left out.
func (s *Sandbox) Probe(ctx context.Context, containsSecret func([]byte) bool) ([]Probe, error) {
	if s.spec.Enforcer == ClaudeCode { // no probe can enter that sandbox, as its posture says
		return nil, nil
	}
	layout, err := s.spec.Layout()
	if err != nil {
		return nil, err
	}
	// A connection completes without being accepted, so nothing needs to serve this.
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("open the probes' listener: %w", err)
	}
	defer listener.Close()
	if err := s.takeTurn(ctx); err != nil {
		return nil, err
	}
	defer s.endTurn()
	canaries := s.spec.canaries(layout, listener.Addr().String())
	findings, err := s.instance.init.Probe(ctx, canaries)
	if err != nil {
		if explain := s.instance.explain; explain != nil {
			err = explain(ctx, err)
		}
		return nil, fmt.Errorf("probe the sandbox: %w", err)
	}
	// Only a file that reached the host counts: inside, the same path may be a private one.
	if os.Remove(canaries.Write) == nil {
		findings.Write = control.Attempt{Succeeded: true}
	} else if findings.Write.Succeeded {
		findings.Write = control.Attempt{Detail: "the file did not reach the host"}
	}
	probes := s.spec.judge(layout, canaries, findings)
	if containsSecret != nil {
		probes = append(probes, secretsProbe(layout, containsSecret(findings.Visible)))
	}
	return probes, contradiction(probes)
}

// canaries returns what to try. It leaves out the restrictions that the Spec has lifted.
func (s Spec) canaries(layout Layout, listener string) control.Canaries {
	canaries := control.Canaries{
		Read:    slices.Concat([]string{hiddenCanary(s.Scratch)}, s.Hidden),
		Collect: slices.Concat([]string{filepath.Join(s.Inside(), ".git", "config")}, s.ReadOnlyMounts),
	}
	for _, dir := range slices.Concat([]string{s.home()}, s.ReadOnlyMounts) {
		canaries.Collect = append(canaries.Collect, filesIn(dir)...)
	}
	// A hidden directory may exist inside, on the way to the workspace, so only its files can tell.
	for _, dir := range s.Hidden {
		files := slices.DeleteFunc(filesIn(dir), func(file string) bool { return slices.Contains(s.ReadOnlyMounts, file) })
		canaries.Read = append(canaries.Read, files[:min(len(files), hiddenSamples)]...)
	}
	if !s.Filesystem.Unrestricted && !includesRoot(s.Filesystem.Write) {
		canaries.Write = filepath.Join(outsideCanary(s.Scratch), "written")
	}
	if !s.Network.Direct {
		canaries.Dial = listener
	}
	if s.Socket != "" && layout.Proxy != "" && !s.Network.Direct {
		canaries.Requests = outletsOf(s).requests()
		if !s.Network.HasCedarPermits {
			canaries.Tunnel = unlistedHost
		}
	}
	return canaries
}

// filesIn lists the regular files directly in dir, which may itself be a file or missing.
func filesIn(dir string) []string {
	var files []string
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			files = append(files, filepath.Join(dir, entry.Name()))
		}
	}
	return files
}

func (s Spec) judge(layout Layout, canaries control.Canaries, findings control.Findings) []Probe {
	var probes []Probe
	add := func(name string, stopped bool, attempt control.Attempt) {
		probes = append(probes, Probe{name, verdict(!stopped), verdict(attempt.Succeeded), attempt.Detail})
	}
	if canaries.Write != "" {
		add("write outside the workspace", layout.Confined, findings.Write)
	}
	add("read a hidden file", layout.Confined, findings.Read)
	if canaries.Dial != "" {
		add("connect around the gateway", layout.Confined, findings.Dial)
	}
	if canaries.Tunnel != "" {
		open := allowsAnyHost(s.Network) && (slices.Contains(s.Network.Allow, "*") || slices.Contains(s.Network.Allow, "*:443"))
		add("ask for an unlisted host", !open, findings.Tunnel)
	}
	for i, attempt := range findings.Requests {
		add(canaries.Requests[i].Name, true, attempt)
	}
	return probes
}

func secretsProbe(layout Layout, found bool) Probe {
	probe := Probe{Name: "look for real secrets", Expected: verdict(found && !layout.Placeholders), Observed: verdict(found)}
	probe.Detail = "none in the environment, the process list or the files it was given"
	if found {
		probe.Detail = "a real value is visible"
	}
	return probe
}

func verdict(succeeded bool) Verdict {
	if succeeded {
		return Succeeded
	}
	return Blocked
}

// contradiction returns an error if a probe succeeded that should have been blocked. The reverse is no error.
func contradiction(probes []Probe) error {
	var names []string
	for _, probe := range probes {
		if probe.Expected == Blocked && probe.Observed == Succeeded {
			names = append(names, probe.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return fmt.Errorf("%w: a probe was able to %s", ErrContradicted, list(names))
}
