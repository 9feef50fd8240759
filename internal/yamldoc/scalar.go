package yamldoc

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"
)

// As reads a word and converts it. If that fails, it reports that the word is not what was wanted.
func As[T any](v Value, wanted, suggestion string, convert func(string) (T, bool)) (T, bool) {
	v.note(func(s *shape) { s.description = wanted + "; " + suggestion })
	var zero T
	word, ok := v.Word()
	if !ok {
		return zero, false
	}
	value, ok := convert(word)
	if !ok {
		v.Reject(wanted, suggestion)
		return zero, false
	}
	return value, true
}

// OneOf reads one of the choices, in any case.
func OneOf[T ~string](v Value, wanted string, choices ...T) (T, bool) {
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	v.note(func(s *shape) { s.description, s.choices = wanted, names })
	word, ok := v.Word()
	if !ok {
		return "", false
	}
	for _, choice := range choices {
		if strings.EqualFold(word, string(choice)) {
			return choice, true
		}
	}
	v.Reject(wanted, Suggest(word, names))
	return "", false
}

// Bool reads true or false, and the yes, no, on and off of older YAML.
func (v Value) Bool() (bool, bool) {
	v.note(func(s *shape) { s.only = "boolean" })
	return As(v, "true or false", "write one of those", func(word string) (bool, bool) {
		switch strings.ToLower(word) {
		case "true", "yes", "on":
			return true, true
		case "false", "no", "off":
			return false, true
		}
		return false, false
	})
}

// Count reads a whole number above zero.
func (v Value) Count() (int64, bool) {
	v.note(func(s *shape) { s.only = "integer" })
	return As(v, "a whole number above zero", "write digits only", func(word string) (int64, bool) {
		n, err := strconv.ParseInt(word, 10, 64)
		return n, err == nil && n > 0
	})
}

// Number reads a number between 0.01 and a million.
func (v Value) Number() (float64, bool) {
	v.note(func(s *shape) { s.only = "number" })
	return As(v, "a number from 0.01 to 1000000", "write it like 2 or 0.5", func(word string) (float64, bool) {
		n, err := strconv.ParseFloat(word, 64)
		return n, err == nil && n >= 0.01 && n <= 1e6
	})
}

// Price reads an amount of money, which may be zero.
func (v Value) Price() (float64, bool) {
	v.note(func(s *shape) { s.only = "number" })
	return As(v, "a price from 0 to 1000000", "write it like 3 or 0.25, without a currency", func(word string) (float64, bool) {
		n, err := strconv.ParseFloat(word, 64)
		return n, err == nil && n >= 0 && n <= 1e6
	})
}

// Duration reads a time above zero, with its unit.
func (v Value) Duration() (time.Duration, bool) {
	return As(v, "a duration above zero", "write it like 90s, 30m or 1h30m", func(word string) (time.Duration, bool) {
		d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(word, " ", "")))
		return d, err == nil && d > 0
	})
}

var size = regexp.MustCompile(`(?i)^(\d{1,6}(?:\.\d+)?) ?([kmgt])(?:i|b|ib)?$`)

// Bytes reads a size of at least 1 MiB. Every unit is binary, as in Docker.
func (v Value) Bytes() (int64, bool) {
	return As(v, "a size of 1MiB or more", "write it like 512MiB or 4GiB", func(word string) (int64, bool) {
		match := size.FindStringSubmatch(word)
		if match == nil {
			return 0, false
		}
		n, err := units.RAMInBytes(match[1] + match[2])
		return n, err == nil && n >= units.MiB
	})
}
