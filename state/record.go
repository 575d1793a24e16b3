package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// schemaVersion is the one record format, shared with clawpatch.
const schemaVersion = 1

var errNewerSchema = errors.New("it was written in a newer format; upgrade clawrun")

// record is the part that every kind of record has.
type record struct {
	// SchemaVersion is set by the store.
	SchemaVersion int `json:"schemaVersion"`
}

func (r *record) header() *record { return r }

// storable is a pointer to a kind of record.
type storable[T any] interface {
	*T
	header() *record
	id() string
	// complete fills in what an older writer left out and what clawpatch refuses as null.
	complete()
	// stamp sets the times of a record that is about to be written.
	stamp(now Timestamp)
	check() error
}

var byteOrderMark = []byte("\xef\xbb\xbf")

func decodeRecord[T any, P storable[T]](id string, data []byte) (T, error) {
	var value T
	data = bytes.TrimPrefix(data, byteOrderMark)
	if len(bytes.TrimSpace(data)) == 0 {
		return value, errors.New("it is empty")
	}
	err := json.Unmarshal(data, &value)
	r := P(&value)
	switch version := r.header().SchemaVersion; {
	case version > schemaVersion:
		return value, errNewerSchema
	case err != nil:
		return value, fmt.Errorf("it is not a valid record: %w", err)
	case version != schemaVersion:
		return value, errors.New("it has no schemaVersion")
	case r.id() != id:
		return value, fmt.Errorf("it holds the id %.80q", r.id())
	}
	r.complete()
	return value, r.check()
}

// rewriteRecord applies change to the record in old, which is nil if there is none.
// It returns nil if change leaves the record as it was.
func rewriteRecord[T any, P storable[T]](id string, old []byte, value T, change func(*T) error) ([]byte, error) {
	r := P(&value)
	r.header().SchemaVersion = schemaVersion
	r.complete()
	before, err := marshal(value)
	if err != nil {
		return nil, err
	}
	if err := change(&value); err != nil {
		return nil, err
	}
	r.header().SchemaVersion = schemaVersion
	r.complete()
	after, err := marshal(value)
	if err != nil || bytes.Equal(before, after) {
		return nil, err
	}
	if r.id() != id {
		return nil, fmt.Errorf("record %s was given the id %q", id, r.id())
	}
	if err := r.check(); err != nil {
		return nil, fmt.Errorf("record %s: %w", id, err)
	}
	r.stamp(Now())
	if after, err = marshal(value); err != nil {
		return nil, err
	}
	if old != nil {
		after = keepUnknownKeys(bytes.TrimPrefix(old, byteOrderMark), before, after)
	}
	var out bytes.Buffer
	if err := json.Indent(&out, after, "", "  "); err != nil {
		return nil, fmt.Errorf("encode record %s: %w", id, err)
	}
	out.WriteByte('\n')
	return out.Bytes(), nil
}

func marshal[T any](value T) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, fmt.Errorf("encode record: %w", err)
	}
	return bytes.TrimSpace(out.Bytes()), nil
}

// list turns nil into an empty list, since clawpatch refuses null.
func list[T any](values []T) []T {
	if values == nil {
		return []T{}
	}
	return values
}

func fallBack[T comparable](field *T, value T) {
	var zero T
	if *field == zero {
		*field = value
	}
}

// union returns a, then those of b that it lacks.
func union(a, b []string) []string {
	out := slices.Clip(a)
	for _, value := range b {
		if !slices.Contains(out, value) {
			out = append(out, value)
		}
	}
	return out
}
