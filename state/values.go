package state

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// OptionalString is a string that is stored as null when it is empty.
type OptionalString string

// MarshalJSON writes null for the empty string.
func (s OptionalString) MarshalJSON() ([]byte, error) {
	if s == "" {
		return []byte("null"), nil
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(string(s)); err != nil {
		return nil, fmt.Errorf("encode string: %w", err)
	}
	return out.Bytes(), nil
}

// Line is a line number, counted from 1. Zero means none and is stored as null.
type Line int

// MarshalJSON writes null for a line that is not set.
func (l Line) MarshalJSON() ([]byte, error) {
	if l <= 0 {
		return []byte("null"), nil
	}
	return strconv.AppendInt(nil, int64(l), 10), nil
}

// Timestamp is a time in ISO 8601. It stays text so that a value which another
// program wrote survives a rewrite even if it does not parse.
type Timestamp string

// Now returns the current time in UTC with milliseconds.
func Now() Timestamp { return TimestampOf(time.Now()) }

// TimestampOf returns a time in UTC with milliseconds.
func TimestampOf(t time.Time) Timestamp { return Timestamp(t.UTC().Format("2006-01-02T15:04:05.000Z")) }

// Time parses t. The second result is false if t is not a time.
func (t Timestamp) Time() (time.Time, bool) {
	parsed, err := time.Parse(time.RFC3339Nano, string(t))
	return parsed, err == nil
}

// MarshalJSON writes null for a time that is not set.
func (t Timestamp) MarshalJSON() ([]byte, error) {
	return OptionalString(t).MarshalJSON()
}

// NewRunID returns an id that sorts by time, such as 20260929T223224-122ad9.
func NewRunID() string {
	now := time.Now().UTC()
	// The suffix starts with the fraction of the second, so that successive runs
	// within one second sort too.
	fraction := now.Nanosecond() / (int(time.Second)/256 + 1)
	return fmt.Sprintf("%s-%02x%s", now.Format("20060102T150405"), fraction, randomHex(2))
}

func randomHex(size int) string {
	random := make([]byte, size)
	rand.Read(random)
	return hex.EncodeToString(random)
}

// maxIDBytes leaves room for a suffix within a file name's 255 bytes.
const maxIDBytes = 200

// checkID refuses an id that could not be one file name.
func checkID(id string) error {
	unsafe := func(r rune) bool { return r == '/' || r == '\\' || r < ' ' || r == 0x7f }
	if id == "" || len(id) > maxIDBytes || id[0] == '.' || strings.ContainsFunc(id, unsafe) {
		return fmt.Errorf("%w %.80q: an id has 1 to %d bytes, no slash or control character, and no leading dot",
			ErrInvalidID, id, maxIDBytes)
	}
	return nil
}
