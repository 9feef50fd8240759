package guard

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"unicode/utf8"
)

// fields are the members of a JSON object.
type fields map[string]json.RawMessage

// parseFields reads a JSON object that every parser reads alike: one in UTF-8 that repeats no name.
// Names keep their case, which decoding into a struct would ignore.
func parseFields(data []byte) (fields, error) {
	if !utf8.Valid(data) || !json.Valid(data) {
		return nil, errors.New("this is not JSON in UTF-8")
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return nil, errors.New("this is a list or a single value")
	}
	parsed := fields{}
	for decoder.More() {
		token, _ := decoder.Token()
		name, _ := token.(string)
		if _, repeated := parsed[name]; repeated {
			return nil, fmt.Errorf("%.50q appears twice", name)
		}
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return nil, err
		}
		parsed[name] = value
	}
	return parsed, nil
}

// text returns the named member if it is a string, and otherwise nothing.
func (f fields) text(name string) (s string) {
	_ = json.Unmarshal(f[name], &s)
	return s
}

// texts yields every string in the members, at any depth.
func (f fields) texts() iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, value := range f {
			decoder := json.NewDecoder(bytes.NewReader(value))
			decoder.UseNumber() // or one out of range would end the search
			for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
				if s, ok := token.(string); ok && !yield(s) {
					return
				}
			}
		}
	}
}
