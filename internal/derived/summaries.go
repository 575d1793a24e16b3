package derived

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/state"
)

// maxUnsummarized is how many records a run reads for itself before it writes the summaries anew.
const maxUnsummarized = 64

// Summary is the little of a record that tells whether a run needs the rest.
type Summary struct {
	ID     string
	Fields Fields
}

// Table is the part of a [state.Table] that is read. Each may call visit concurrently.
type Table[T any] interface {
	Versions(ctx context.Context) ([]state.Version, error)
	Get(ctx context.Context, id string) (T, error)
	Each(ctx context.Context, visit func(T)) error
}

// Summarizer makes the summaries of one table.
type Summarizer[T any] struct {
	// Name names the cache's entry.
	Name  string
	Table Table[T]
	// Summarize returns a record's id and its fields.
	Summarize func(*T) (id string, fields []string)
	// Tolerate returns nil for an error that only means that one record is unreadable.
	Tolerate func(error) error
}

// All returns the summary of every readable record, by id. It reads the records that
// have changed since the cache saw them, whichever program changed them.
func (s Summarizer[T]) All(ctx context.Context, cache *Cache) ([]Summary, error) {
	// Versions come first, so a record that changes meanwhile is filed under its old one and read again next time.
	versions, err := s.Table.Versions(ctx)
	if err != nil || len(versions) == 0 {
		return nil, err
	}
	summaries := make([]Summary, len(versions))
	cached := Fields(cache.Get(ctx, s.Name))
	var missing []int
	var id, tag, fields string
	keepable := 0
	for i, version := range versions {
		for id < version.ID && cached != "" {
			id, tag, fields = cached.Next(), cached.Next(), cached.Next()
		}
		if id == version.ID && tag == version.Tag {
			summaries[i] = Summary{id, Fields(fields)}
		} else if missing = append(missing, i); version.Tag != "" {
			keepable++
		}
	}
	if err := s.read(ctx, versions, missing, summaries); err != nil {
		return nil, err
	}
	if keepable > maxUnsummarized {
		var data []byte
		for i, summary := range summaries {
			if summary.ID != "" && versions[i].Tag != "" {
				data = Append(data, summary.ID, versions[i].Tag, string(summary.Fields))
			}
		}
		cache.Put(ctx, s.Name, data)
	}
	return slices.DeleteFunc(summaries, func(summary Summary) bool { return summary.ID == "" }), nil
}

func (s Summarizer[T]) read(ctx context.Context, versions []state.Version, missing []int, summaries []Summary) error {
	add := func(record T) {
		id, fields := s.Summarize(&record)
		if i, found := slices.BinarySearchFunc(versions, id, func(v state.Version, id string) int { return strings.Compare(v.ID, id) }); found {
			summaries[i] = Summary{id, Fields(Append(nil, fields...))}
		}
	}
	if 4*len(missing) > len(versions) {
		return s.Table.Each(ctx, add) // That reads many at a time.
	}
	for _, i := range missing {
		if record, err := s.Table.Get(ctx, versions[i].ID); err == nil {
			add(record)
		} else if !errors.Is(err, state.ErrNotFound) && s.Tolerate(err) != nil {
			return err
		}
	}
	return nil
}
