package workspace

import (
	"slices"
	"testing"
)

func TestChoose(t *testing.T) {
	t.Parallel()
	at := func(h location, name string, continues bool, within ...string) changeSet {
		return changeSet{location: h, ref: name, commit: name, continues: continues, within: within}
	}
	for _, test := range []struct {
		name   string
		sets   []changeSet
		work   string
		others []string
	}{
		{"nothing", nil, "", nil},
		{"HEAD goes on from the branch", []changeSet{at(onSessionBranch, "branch", false, "head"), at(atHead, "head", true)}, "head", nil},
		{"HEAD is elsewhere", []changeSet{at(onSessionBranch, "branch", false), at(atHead, "head", false)}, "branch", []string{"head"}},
		{"a side branch goes on from the branch", []changeSet{at(onSessionBranch, "branch", false, "side"), at(onSideBranch, "side", true)}, "branch", []string{"side"}},
		{"one line of side branches", []changeSet{at(onSideBranch, "early", true, "late"), at(onSideBranch, "late", true)}, "late", nil},
		{"twins", []changeSet{at(onSideBranch, "a", true, "b"), at(onSideBranch, "b", true, "a")}, "a", nil},
		{"rivals", []changeSet{at(onSideBranch, "a", true), at(onSideBranch, "b", true)}, "", []string{"a", "b"}},
		{"a side branch from elsewhere", []changeSet{at(onSideBranch, "a", false)}, "", []string{"a"}},
		{"a side branch and a stash", []changeSet{at(onSideBranch, "a", true), at(putAside, "stash", false)}, "", []string{"a", "stash"}},
		{"an earlier push", []changeSet{at(onSessionBranch, "branch", false), at(onRemote, "pushed", false)}, "branch", nil},
	} {
		work, others := choose(test.sets)
		chosen := ""
		if work != nil {
			chosen = work.ref
		}
		var names []string
		for _, other := range others {
			names = append(names, other.ref)
		}
		if chosen != test.work || !slices.Equal(names, test.others) {
			t.Errorf("%s: got %q beside %v, want %q beside %v", test.name, chosen, names, test.work, test.others)
		}
	}
}
