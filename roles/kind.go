package roles

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/paddock-app/paddock/internal/yamldoc"
)

// maxEntries bounds a list, since comparing two takes the product of their lengths.
const maxEntries = 500

// kind is a type of value: how it is read, shown and compared.
type kind[T any] struct {
	read  func(yamldoc.Value) (T, bool)
	show  func(T) string
	clone func(T) T
	// excess returns the part of value that limit is not known to allow.
	excess func(value, limit T) (T, bool)
	// merge, if set, joins a later layer's value to an earlier one's.
	merge func(earlier, later T) T
	// hostPaths, if set, returns the paths outside the workspace that a value names.
	hostPaths func(T) []string
}

func scalar[T comparable](read func(yamldoc.Value) (T, bool), exceeds func(value, limit T) bool) kind[T] {
	return kind[T]{
		read:   read,
		show:   showPlain[T],
		clone:  func(value T) T { return value },
		excess: func(value, limit T) (T, bool) { return value, exceeds(value, limit) },
	}
}

func showPlain[T comparable](value T) string {
	var zero T
	if value == zero {
		return ""
	}
	return fmt.Sprint(value)
}

// neverWider is the comparison for values that have no bearing on what a session can reach.
func neverWider(_, _ string) bool { return false }

// differs is the comparison for values that cannot be ranked, so any change is wider.
func differs[T comparable](value, limit T) bool { return value != limit }

// replaces is differs, except that having no value is never more.
func replaces(value, limit string) bool { return value != "" && value != limit }

func grants(value, limit bool) bool    { return value && !limit }
func restricts(value, limit bool) bool { return limit && !value }

func flag(exceeds func(value, limit bool) bool) kind[bool] {
	return scalar(yamldoc.Value.Bool, exceeds)
}

// paragraphs is text to which each layer adds.
func paragraphs() kind[string] {
	k := scalar(yamldoc.Value.Text, neverWider)
	k.merge = joinParagraphs
	return k
}

func joinParagraphs(earlier, later string) string {
	return strings.TrimSpace(strings.TrimSpace(earlier) + "\n\n" + strings.TrimSpace(later))
}

func duration() kind[time.Duration] {
	k := scalar(yamldoc.Value.Duration, func(value, limit time.Duration) bool { return value > limit })
	k.show = func(d time.Duration) string {
		return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(showPlain(d))
	}
	return k
}

// listOf is a list of grants. The function that coveredBy returns says whether the list allows an entry.
func listOf[T comparable](read func(yamldoc.Value) (T, bool), show func(T) string, coveredBy func([]T) func(T) bool) kind[[]T] {
	return kind[[]T]{
		read: func(v yamldoc.Value) ([]T, bool) {
			entries, ok := readList(v, read)
			return union(nil, entries), ok
		},
		show: func(entries []T) string {
			shown := make([]string, len(entries))
			for i, entry := range entries {
				shown[i] = show(entry)
			}
			return strings.Join(shown, ", ")
		},
		clone: slices.Clone[[]T],
		excess: func(entries, limit []T) ([]T, bool) {
			if slices.Equal(entries, limit) {
				return nil, false
			}
			extra := slices.DeleteFunc(slices.Clone(entries), coveredBy(limit))
			return extra, len(extra) > 0
		},
	}
}

func readList[T any](v yamldoc.Value, read func(yamldoc.Value) (T, bool)) ([]T, bool) {
	count := len(v.Items())
	if count > maxEntries {
		v.Fail(fmt.Sprintf("has more than %d entries", maxEntries), "shorten it")
		return nil, false
	}
	entries := yamldoc.List(v, read)
	return entries, len(entries) == count
}

// names is a list whose entries allow only themselves.
func names[T comparable](read func(yamldoc.Value) (T, bool)) kind[[]T] {
	return listOf(read, showPlain, func(limit []T) func(T) bool {
		return func(name T) bool { return slices.Contains(limit, name) }
	})
}

// namesInAnyCase is names for what GitHub takes in any case.
func namesInAnyCase(read func(yamldoc.Value) (string, bool)) kind[[]string] {
	return listOf(read, showPlain, func(limit []string) func(string) bool {
		return func(name string) bool { return containsFold(limit, name) }
	})
}

func containsFold(list []string, name string) bool {
	return slices.ContainsFunc(list, func(listed string) bool { return strings.EqualFold(listed, name) })
}

// denying turns a list of grants into one of denies: layers add to it, and a shorter one is wider.
func denying(list kind[[]string]) kind[[]string] {
	excess := list.excess
	list.excess = func(entries, limit []string) ([]string, bool) { return excess(limit, entries) }
	list.merge = union[string]
	return list
}

// mapOf is a map of entries, each of which a later layer replaces whole. An entry that the limit lacks is compared with a zero one.
func mapOf[T any](entry kind[T]) kind[map[string]T] {
	merge := func(earlier, later map[string]T) map[string]T {
		if len(earlier)+len(later) == 0 {
			return nil
		}
		merged := map[string]T{}
		for _, layer := range []map[string]T{earlier, later} {
			for name, value := range layer {
				merged[name] = entry.clone(value)
			}
		}
		return merged
	}
	return kind[map[string]T]{
		read: func(v yamldoc.Value) (map[string]T, bool) { return readMap(v, entry.read) },
		show: func(all map[string]T) string {
			var shown []string
			for _, name := range slices.Sorted(maps.Keys(all)) {
				shown = append(shown, name+": "+entry.show(all[name]))
			}
			return strings.Join(shown, "; ")
		},
		clone: func(all map[string]T) map[string]T { return merge(all, nil) },
		merge: merge,
		excess: func(all, limit map[string]T) (map[string]T, bool) {
			extra := map[string]T{}
			for name, value := range all {
				if _, found := entry.excess(value, limit[name]); found {
					extra[name] = value
				}
			}
			return extra, len(extra) > 0
		},
		hostPaths: func(all map[string]T) (paths []string) {
			for _, name := range slices.Sorted(maps.Keys(all)) {
				paths = append(paths, entry.hostPaths(all[name])...)
			}
			return paths
		},
	}
}

func readMap[T any](v yamldoc.Value, read func(yamldoc.Value) (T, bool)) (map[string]T, bool) {
	all, ok := map[string]T{}, true
	for _, field := range v.Fields() {
		value, valid := read(field)
		all[field.Key], ok = value, ok && valid
	}
	return all, ok
}

// into returns a reader that stores a value in a field, and clears ok if the value is not valid.
func into[T any](field *T, ok *bool, read func(yamldoc.Value) (T, bool)) func(yamldoc.Value) {
	return func(v yamldoc.Value) {
		value, valid := read(v)
		*field, *ok = value, *ok && valid
	}
}

// union returns a, followed by the entries of b that are new.
func union[T comparable](a, b []T) []T {
	a = slices.Clone(a)
	for _, entry := range b {
		if !slices.Contains(a, entry) {
			a = append(a, entry)
		}
	}
	return a
}
