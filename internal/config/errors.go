package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/clawrun/clawrun/internal/lists"
	"github.com/clawrun/clawrun/internal/text"
)

// Error is a mistake in a flag, a variable or a file that the user gave.
type Error struct{ err error }

func (e *Error) Error() string { return e.err.Error() }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.err }

// ErrNotInitialized is the cause of an *Error for a command that needs a state and finds none.
var ErrNotInitialized = errors.New("not initialized")

// Invalid returns an *Error, formatted as by fmt.Errorf.
func Invalid(format string, args ...any) error {
	return &Error{err: fmt.Errorf(format, args...)}
}

// ParseEnum returns the allowed word that value spells, whatever its case and the
// spaces around it. Its *Error names the setting and what it takes.
func ParseEnum[T ~string](setting, value string, allowed []T) (T, error) {
	value = strings.TrimSpace(value)
	for _, word := range allowed {
		if strings.EqualFold(value, string(word)) {
			return word, nil
		}
	}
	all := lists.Strings(allowed)
	return "", Invalid("%s is %s, but takes one of: %s%s", setting, quote(value), strings.Join(all, ", "), Suggestion(value, all))
}

// quote makes a user's value short and safe to print.
func quote(value string) string { return strconv.Quote(text.Clip(value, 60)) }

// Suggestion offers the candidate that word may be a slip for, if there is one.
func Suggestion(word string, candidates []string) string {
	best, distance := nearest(word, candidates)
	if best == "" || distance > max(2, len(best)/3) || distance >= len(word) {
		return ""
	}
	return " (did you mean " + best + "?)"
}

// nearest returns the candidate that is fewest edits from word, ignoring case.
func nearest(word string, candidates []string) (best string, distance int) {
	word = strings.ToLower(text.Clip(word, 100))
	for _, candidate := range candidates {
		if d := levenshtein.ComputeDistance(word, strings.ToLower(candidate)); best == "" || d < distance {
			best, distance = candidate, d
		}
	}
	return best, distance
}
