package record

import (
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite testdata") //nolint:gochecknoglobals // Flags are.

// fill gives every field a value, so that every tag shows.
func fill(v reflect.Value) {
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(1, 0).UTC()))
	case kind == reflect.Struct:
		for about, field := range v.Fields() {
			if field.CanSet() && (about.Tag.Get("json") != "-" || about.Type == reflect.TypeFor[WorkState]()) {
				fill(field)
			}
		}
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case kind == reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(key)
		fill(value)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case kind == reflect.String:
		v.SetString("x")
	case kind == reflect.Bool:
		v.SetBool(true)
	default:
		v.Set(reflect.ValueOf(1).Convert(v.Type()))
	}
}

// A line may be added to these files. One that changes or goes needs a migration, since stores have it.
func TestStoredFormsArePinned(t *testing.T) {
	pin[Request](t, "testdata/request.json")
	pin[Run](t, "testdata/run.json")
	pin[Outputs](t, "testdata/outputs.json")
}

func pin[T any](t *testing.T, path string) {
	t.Helper()
	var full, read T
	fill(reflect.ValueOf(&full).Elem())
	got, err := json.MarshalIndent(full, "", " ")
	if err == nil && *update {
		err = os.WriteFile(path, got, 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	want, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(want, &read)
	}
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), string(got)) + cmp.Diff(full, read); diff != "" {
		t.Errorf("%s (if a field was only added, run with -update): %s", path, diff)
	}
}

func TestWorksStateIsStoredAsFlags(t *testing.T) {
	for stored, state := range map[string]WorkState{
		`{}`: NoWork, `{"pending":true}`: InWorkspace, `{"unchanged":true}`: Unchanged, `{"bundled":true}`: Bundled,
		`{"stranded":"why"}`: Unbundled, `{"elsewhere":true,"stranded":"why"}`: WorkerAway,
	} {
		var work Work
		if err := json.Unmarshal([]byte(stored), &work); err != nil || work.State != state {
			t.Errorf("%s reads as the state %d, %v", stored, work.State, err)
		}
		if written, _ := json.Marshal(work); string(written) != stored {
			t.Errorf("%s is written back as %s", stored, written)
		}
	}
}
