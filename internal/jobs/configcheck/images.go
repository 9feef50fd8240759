package configcheck

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/paddock-app/paddock/internal/github"
	"github.com/paddock-app/paddock/internal/run/runner"
	"github.com/paddock-app/paddock/roles"
	"github.com/paddock-app/paddock/sandbox"
)

// mayBuild reports whether any role in the repository could build its image.
func (c Checker) mayBuild() bool {
	return c.Roles.Ceiling().Build || slices.ContainsFunc(c.Roles.All(), func(r roles.Role) bool { return r.Sandbox.Build != "" })
}

func (c Checker) definitionAt(path string) reader {
	return func(ctx context.Context, commit string) (version, error) {
		data, found, err := c.Repo.Contents().File(ctx, path, commit)
		switch {
		case errors.Is(err, github.ErrNotAFile):
			return version{problems: roles.Problems{{File: path, Line: 1, Cause: github.ErrNotAFile.Error(), Suggestion: "replace it with a small JSON file"}}}, nil
		case !found:
			return version{}, err
		default:
			return version{File: roles.File{Name: path, Data: data}}, err
		}
	}
}

// build returns nothing for a definition that is absent.
func (c Checker) build(definition version) (sandbox.Build, roles.Problems) {
	if definition.Name == "" {
		return sandbox.Build{}, definition.problems
	}
	build, err := runner.ParseDefinition(definition.Data, c.Roles.Ceiling().AllowsImage)
	if err != nil {
		cause, remedy, _ := strings.Cut(err.Error(), "; ")
		return sandbox.Build{}, roles.Problems{{File: definition.Name, Line: 1, Cause: cause, Suggestion: remedy}}
	}
	return *build, nil
}

// compareImages adds to result how each role's image would be built differently.
func (c Checker) compareImages(ctx context.Context, proposed proposal, before, after *roles.Set, result *change) error {
	edits := map[string]edit{"": {}}
	for _, role := range after.All() {
		old, _ := before.Get(role.Name)
		oldPath, path := runner.DefinitionPath(old), runner.DefinitionPath(role)
		if path == "" {
			continue
		}
		for _, file := range []string{oldPath, path} {
			if _, known := edits[file]; known {
				continue
			}
			e, err := proposed.editOf(ctx, c.definitionAt(file))
			if err != nil {
				return err
			}
			if edits[file] = e; e.touched() {
				result.touched = append(result.touched, c.definitionAt(file))
			}
		}
		if oldPath == path && !edits[path].touched() {
			continue
		}
		was, _ := c.build(edits[oldPath].before)
		now, problems := c.build(edits[path].after)
		if problems == nil && edits[path].touched() && edits[path].after.Name == "" {
			problems = roles.Problems{{File: path, Line: 1, Cause: "the file is deleted", Suggestion: "keep it, or remove sandbox.build from the role " + role.Name}}
		}
		if problems == nil {
			result.widen(role.Name, diffBuilds(was, now))
		} else if !slices.Contains(result.Definitions, path) {
			result.Definitions, result.Problems = append(result.Definitions, path), append(result.Problems, problems...)
		}
	}
	return nil
}

// diffBuilds has a row for each entry that differs, so that a long one cannot hide the next. No
// command can be shown to be narrower than another.
func diffBuilds(before, after sandbox.Build) []roles.Change {
	var changes []roles.Change
	add := func(key, was, now string) {
		if was != now {
			changes = append(changes, roles.Change{Key: "sandbox.build: " + key, Before: was, After: now, Relation: roles.Wider})
		}
	}
	addEach := func(key string, was, now []string) {
		padded := func(entries []string) []string {
			return slices.Concat(entries, make([]string, max(len(was), len(now))-len(entries)))
		}
		later := padded(now)
		for i, entry := range padded(was) {
			add(fmt.Sprintf("%s %d", key, i+1), entry, later[i])
		}
	}
	add("base_image", before.BaseImage, after.BaseImage)
	addEach("env", before.Env, after.Env)
	addEach("command", before.Commands, after.Commands)
	return changes
}

// widen adds wider changes to a role's.
func (c *change) widen(role string, changes []roles.Change) {
	if len(changes) == 0 {
		return
	}
	i := slices.IndexFunc(c.Diffs, func(d roles.RoleDiff) bool { return d.Role == role })
	if i < 0 {
		i, c.Diffs = len(c.Diffs), append(c.Diffs, roles.RoleDiff{Role: role})
	}
	c.Diffs[i].Changes = append(c.Diffs[i].Changes, changes...)
	c.Diffs[i].Relation, c.relation = roles.Wider, roles.Wider
}
