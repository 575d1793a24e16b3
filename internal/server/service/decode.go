package service

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"unicode"

	"github.com/tailscale/hujson"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/text"
)

// MaxRequestBytes bounds a request's body or file.
const MaxRequestBytes = 64 << 10

var (
	// ErrTooLarge means that a request is over its limit.
	ErrTooLarge = errors.New("the request is too large")
	// ErrIncomplete means that a request's JSON ends too early.
	ErrIncomplete = errors.New("the JSON is empty or ends too early")
)

// Decode reads one JSON object as a person or a program may have saved it: in any common
// encoding, with comments or trailing commas. An unknown key is an error, since a misspelt
// "base" would otherwise order a review of the whole tree.
func Decode[T any](from io.Reader) (value T, err error) {
	data, err := io.ReadAll(io.LimitReader(from, MaxRequestBytes+1))
	if err != nil {
		return value, config.Invalid("read the request: %w", err)
	}
	if len(data) > MaxRequestBytes {
		return value, fmt.Errorf("%w: the limit is %d KiB", ErrTooLarge, MaxRequestBytes>>10)
	}
	content, err := config.DecodeJSONText("the request", data)
	if err != nil {
		return value, err
	}
	// Any other error is left to the decoder, which words it better.
	switch parsed, err := hujson.Parse([]byte(content + "\n")); {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return value, config.Invalid("%w", ErrIncomplete)
	case err == nil:
		if key := repeatedKey(parsed); key != "" {
			return value, config.Invalid("the key %.80q is given twice; keep one", key)
		}
		parsed.Standardize()
		content = parsed.String()
	}
	decoder := json.NewDecoder(strings.NewReader(strings.TrimRightFunc(content, unicode.IsSpace)))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&value)
	mistyped, isMistyped := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return value, config.Invalid("%w", ErrIncomplete)
	case isMistyped && mistyped.Field != "":
		return value, config.Invalid("%q takes text in double quotes, not a JSON %s", mistyped.Field, mistyped.Value)
	case isMistyped:
		return value, config.Invalid("the request takes one JSON object, not a JSON %s", mistyped.Value)
	case err != nil:
		return value, config.Invalid("the request is not understood: %s; it takes one JSON object with the keys %s, in straight double quotes",
			text.Clip(strings.TrimPrefix(err.Error(), "json: "), 200), keysOf[T]())
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return value, config.Invalid("there is more after the JSON object; send each request on its own")
	}
	return value, nil
}

// repeatedKey ignores case, as the decoder does, which would silently take the last value.
func repeatedKey(parsed hujson.Value) string {
	object, isObject := parsed.Value.(*hujson.Object)
	if !isObject {
		return ""
	}
	seen := map[string]bool{}
	for _, member := range object.Members {
		name, _ := member.Name.Value.(hujson.Literal) // The parser takes only text for a name.
		key := strings.ToLower(name.String())
		if seen[key] {
			return key
		}
		seen[key] = true
	}
	return ""
}

func keysOf[T any]() string {
	var keys []string
	for field := range reflect.TypeFor[T]().Fields() {
		keys = append(keys, field.Tag.Get("json"))
	}
	return strings.Join(keys, ", ")
}
