package service

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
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
	if standard, err := hujson.Standardize([]byte(content + "\n")); err == nil {
		content = string(standard)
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
		return value, config.Invalid("the request is not understood: %s; it takes one JSON object with the documented keys, in straight double quotes",
			text.Clip(strings.TrimPrefix(err.Error(), "json: "), 200))
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return value, config.Invalid("there is more after the JSON object; send each request on its own")
	}
	return value, nil
}
