package sandbox

import (
	"reflect"
	"testing"
)

func TestNoModeEnforcesAKeyThatItDoesNotKnow(t *testing.T) {
	t.Parallel()
	for _, mode := range []backend{noneBackend{}, claudeBackend{}, claudeCodeBackend{}, boxBackend{}, containerBackend{}} {
		for _, key := range []string{"novel", "filesystem.novel", "network.novel", "limits.novel"} {
			if mode.enforces(key) {
				t.Errorf("%T claims to enforce %s", mode, key)
			}
		}
	}
}

// A setting that has no key would be accepted by every mode.
func TestEverySettingHasAKey(t *testing.T) {
	t.Parallel()
	for _, area := range []string{"Filesystem", "Network", "Limits"} {
		for field := range reflect.ValueOf(Spec{}).FieldByName(area).Type().Fields() {
			if field.Tag.Get("json") == "-" {
				continue // no role sets it
			}
			spec := Spec{Mode: None}
			switch value := reflect.ValueOf(&spec).Elem().FieldByName(area).FieldByIndex(field.Index); value.Kind() {
			case reflect.Slice:
				value.Set(reflect.MakeSlice(value.Type(), 1, 1))
			case reflect.Bool:
				value.SetBool(true)
			default:
				value.Set(reflect.ValueOf(1).Convert(value.Type()))
			}
			if keys := append(spec.keys(), spec.boxKeys()...); len(keys) != 1 {
				t.Errorf("the keys are %q when %s.%s is set", keys, area, field.Name)
			}
		}
	}
}
