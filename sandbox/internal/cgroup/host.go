// Package cgroup bounds the memory, processor time and processes of a process tree, with version 1
// or 2 of Linux's control groups. It only ever creates groups below the service's own.
package cgroup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Controller is a resource that a group can bound.
type Controller string

// The controllers, by the kernel's names.
const (
	Memory Controller = "memory"
	CPU    Controller = "cpu"
	PIDs   Controller = "pids"
)

// serviceLeaf is where the service moves itself under version 2, in which a group cannot both hold
// processes and hand controllers to its children.
const serviceLeaf = "paddock.service.leaf"

var errNotDelegated = errors.New("this host delegates no such control group to Paddock")

// Host is the directories in which this process may create groups.
type Host map[Controller]parent

type parent struct {
	dir     string
	unified bool
}

// Find looks at the host without changing it. A controller that is not delegated is left out.
func Find() Host {
	membership, _ := os.ReadFile("/proc/self/cgroup") // absent where there are no control groups
	return find("/sys/fs/cgroup", string(membership))
}

func find(root, membership string) Host {
	host := Host{}
	for line := range strings.Lines(membership) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) != 3 || strings.HasPrefix(fields[2], "/..") {
			continue
		}
		own := parent{dir: filepath.Join(root, fields[1], fields[2]), unified: fields[1] == ""}
		if own.unified && filepath.Base(own.dir) == serviceLeaf {
			own.dir = filepath.Dir(own.dir)
		}
		for _, controller := range []Controller{Memory, CPU, PIDs} {
			if own.offers(controller, strings.Split(fields[1], ",")) {
				host[controller] = own
			}
		}
	}
	return host
}

func (p parent) offers(controller Controller, mounted []string) bool {
	if !p.unified {
		return slices.Contains(mounted, string(controller)) && p.writable(".") && p.writable("tasks")
	}
	if !p.lists("cgroup.controllers", controller) || !p.writable(".") || !p.writable("cgroup.procs") {
		return false
	}
	return p.lists("cgroup.subtree_control", controller) || p.holdsNoOtherProcess()
}

func (p parent) writable(name string) bool {
	return unix.Access(filepath.Join(p.dir, name), unix.W_OK) == nil
}

func (p parent) lists(name string, controller Controller) bool {
	return slices.Contains(readFields(p.dir, name), string(controller))
}

func (p parent) holdsNoOtherProcess() bool {
	self := strconv.Itoa(os.Getpid())
	return !slices.ContainsFunc(readFields(p.dir, "cgroup.procs"), func(pid string) bool { return pid != self })
}

// enable lets the children of a version 2 group use controller.
func (p parent) enable(controller Controller) error {
	if !p.unified || p.lists("cgroup.subtree_control", controller) {
		return nil
	}
	leaf := filepath.Join(p.dir, serviceLeaf)
	if err := os.Mkdir(leaf, 0o755); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	if err := write(leaf, "cgroup.procs", strconv.Itoa(os.Getpid())); err != nil {
		return err
	}
	return write(p.dir, "cgroup.subtree_control", "+"+string(controller))
}

// Claim readies the controllers while the service is still alone in its group: under version 2 that
// is no longer possible once it has a child. What fails here fails again, and is reported, in [Group.Limit].
func (h Host) Claim() {
	for controller, parent := range h {
		_ = parent.enable(controller)
	}
}

func readFields(dir, name string) []string {
	content, _ := os.ReadFile(filepath.Join(dir, name)) // a missing file lists nothing
	return strings.Fields(string(content))
}

func write(dir, name, value string) error {
	if err := os.WriteFile(filepath.Join(dir, name), []byte(value), 0o600); err != nil {
		return fmt.Errorf("set %s: %w", value, err)
	}
	return nil
}
