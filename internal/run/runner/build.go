package runner

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/distribution/reference"

	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

const (
	maxDefinitionBytes = 32 << 10
	maxBuildSteps      = 100
	// defaultBaseImage is the one that the file's format assumes.
	defaultBaseImage = "ubuntu:24.04"
)

// DefinitionPath returns the repository's file that describes the role's image, or "" if the role
// builds none.
func DefinitionPath(role roles.Role) string {
	if role.Sandbox.Build == "" {
		return ""
	}
	return path.Join(role.Sandbox.Build, ".container-use", "environment.json")
}

// definition is the container-use project's environment.json.
type definition struct {
	BaseImage       string        `json:"base_image"`
	Env             definitionEnv `json:"env"`
	SetupCommands   []string      `json:"setup_commands"`
	InstallCommands []string      `json:"install_commands"`
	// Workdir has no effect: commands start in the workspace.
	Workdir string `json:"workdir"`
	// Secrets and Services must be empty.
	Secrets  []json.RawMessage `json:"secrets"`
	Services []json.RawMessage `json:"services"`
}

// definitionEnv is a list of NAME=value, which may also be written as an object.
type definitionEnv []string

func (e *definitionEnv) UnmarshalJSON(data []byte) error {
	var values map[string]string
	if json.Unmarshal(data, &values) != nil {
		return json.Unmarshal(data, (*[]string)(e))
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		*e = append(*e, name+"="+values[name])
	}
	return nil
}

// ParseBuild reads the file at the role's [DefinitionPath]. A repository wrote it, so its base image
// is held to the ceiling whoever wrote the role.
func (r *Runner) ParseBuild(role roles.Role, data []byte) (*sandbox.Build, error) {
	build, err := ParseDefinition(data, r.settings.AllowsImage)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", DefinitionPath(role), err)
	}
	return build, nil
}

// ParseDefinition is [Runner.ParseBuild] with an error that does not name the file.
func ParseDefinition(data []byte, allowsImage func(string) bool) (*sandbox.Build, error) {
	if len(data) > maxDefinitionBytes {
		return nil, fmt.Errorf("it is larger than %d KiB; move what is long into the base image", maxDefinitionBytes>>10)
	}
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\ufeff"))))
	decoder.DisallowUnknownFields()
	var d definition
	err := decoder.Decode(&d)
	if _, after := decoder.Token(); err == nil && !errors.Is(after, io.EOF) {
		err = errors.New("text follows the object")
	}
	if err != nil {
		return nil, fmt.Errorf("%w; write one JSON object with base_image, env, setup_commands and install_commands", err)
	}
	build := &sandbox.Build{
		BaseImage: cmp.Or(d.BaseImage, defaultBaseImage), Env: d.Env, Commands: slices.Concat(d.SetupCommands, d.InstallCommands),
	}
	switch _, badName := reference.ParseAnyReference(build.BaseImage); {
	case badName != nil:
		return nil, fmt.Errorf("base_image %.100q is not an image's name; write it in lower case, like debian:12", build.BaseImage)
	case sandbox.IsBuiltImage(build.BaseImage):
		return nil, errors.New("base_image is a repository's build, which no other may use; name the image that it was built on")
	case len(d.Secrets) > 0:
		return nil, errors.New("a build gets no secrets; remove them, and give the role credentials instead")
	case len(d.Services) > 0:
		return nil, errors.New("a build has no services; remove them, and give the role services instead")
	case len(build.Commands) > maxBuildSteps:
		return nil, fmt.Errorf("it has more than %d commands; join some with &&", maxBuildSteps)
	case !allowsImage(build.BaseImage):
		return nil, fmt.Errorf("base_image %s is above the ceiling; ask the operator to add it to ceiling.images", build.BaseImage)
	}
	for _, entry := range build.Env {
		name, _, hasValue := strings.Cut(entry, "=")
		if !hasValue {
			return nil, fmt.Errorf("env has %.60q; write each entry as NAME=value", entry)
		}
		// An image has a PATH of its own.
		if err := roles.CheckRepositoryVariable(name); err != nil && name != "PATH" {
			return nil, fmt.Errorf("env sets %.60q, which is %w; remove it, or export it in the command that needs it", name, err)
		}
	}
	return build, nil
}

// openBuildGateway gives a build the role's hosts, without its credentials or its repository. Its files go in dir.
func (l *launcher) openBuildGateway(dir string, undo *cleanup) (*sandbox.BuildGateway, error) {
	files := filesDir(dir)
	if err := errors.Join(os.Mkdir(dir, 0o700), makeReadableDir(files)); err != nil {
		return nil, err
	}
	anonymous, spec := *l, sandbox.Spec{Network: l.spec.Network, Socket: filepath.Join(dir, "socket")}
	anonymous.job.GitHub = nil
	egress, err := connect(&anonymous, spec, l.layout, access{}, undo)
	if err != nil {
		return nil, err
	}
	env := variables{}
	env.useGateway(l.layout.Proxy, l.settings)
	env.proxyJava(files, l.layout.Proxy)
	if err := errors.Join(env.trustRoots(files, l.settings.CAFile, egress.gateway), env.proxyNode(files), writeJavaRoots(files)); err != nil {
		return nil, err
	}
	for name, value := range env {
		env[name] = strings.ReplaceAll(value, files, sandbox.BuildFiles)
	}
	held := rules(spec.Network, l.job.Role, l.settings.PrivateHosts)
	key := fmt.Sprintf("%q %q %q %#v %t %t", held.Allow, held.Deny, held.Private, held.Sources, held.NoStock, spec.Network.Inspect)
	return &sandbox.BuildGateway{Socket: spec.Socket, Files: files, Env: env.list(), Rules: key}, nil
}

// chooseBuild completes the Spec of a role that builds its image.
func (r *Runner) chooseBuild(job Job, spec *sandbox.Spec) error {
	file := DefinitionPath(job.Role)
	switch {
	case file == "":
		return nil
	case job.Workspace.Build != nil:
		spec.Build = job.Workspace.Build
		return nil
	case job.Workspace.Throwaway:
		return fmt.Errorf("%s was not given, and is never read from a session's workspace", file)
	}
	data, err := readInside(job.Workspace.Dir, file, maxDefinitionBytes+1)
	if err != nil {
		return fmt.Errorf("the role's sandbox.build needs %s: %w", file, err)
	}
	// A command that could change the file would choose the image of the next run.
	spec.Filesystem.DenyWrite = slices.Concat(spec.Filesystem.DenyWrite, []string{"./" + file})
	spec.Build, err = r.ParseBuild(job.Role, data)
	return err
}

// readInside reads the start of a file, and follows no link out of dir.
func readInside(dir, name string, limit int64) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}
