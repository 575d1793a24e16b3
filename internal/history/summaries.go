package history

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/clawrun/clawrun/internal/derived"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/state"
)

// Extract takes from a record the little that one reader of all records needs.
type Extract struct {
	// Name names its entry in the cache.
	Name string
	// Of returns nothing for a record that is of no use.
	Of func(*findings.Record) []string
}

// Summary is an extract of one change's record.
type Summary struct {
	// Name and Merged are the record's.
	Name   string
	Merged state.Timestamp
	Fields derived.Fields
	// These are of the record's tip, and empty once that has merged.
	tipAt, tipHead, tipBase string
}

// MayMerge reports whether the change's last round is not known to have merged.
func (s *Summary) MayMerge() bool { return s.tipAt != "" }

// Summary returns the extract of a record that is at hand.
func (e Extract) Summary(record *findings.Record) Summary {
	return summaryOf(derived.Fields(derived.Append(nil, e.fields(record)...)))
}

func (e Extract) fields(record *findings.Record) []string {
	own, tip := e.Of(record), &findings.Tip{}
	if len(own) == 0 {
		return nil
	}
	if record.Tip != nil && record.Tip.At > record.Merged {
		tip = record.Tip
	}
	return append([]string{record.Name, string(record.Merged), string(tip.At), tip.Grounds.Commit, tip.Base}, own...)
}

func summaryOf(fields derived.Fields) Summary {
	s := Summary{Name: fields.Next(), Merged: state.Timestamp(fields.Next()), tipAt: fields.Next(), tipHead: fields.Next(), tipBase: fields.Next()}
	s.Fields = fields
	return s
}

// All returns the extracts of a store's records. It reads only the records that the cache has not seen.
func (e Extract) All(ctx context.Context, store *state.Store, cache *derived.Cache) (summaries []Summary, _ error) {
	all, err := derived.Summarizer[findings.Record]{
		Name: e.Name, Table: recordTable{store.Shelf(state.Changes)}, Tolerate: func(err error) error { return err },
		Summarize: func(record *findings.Record) (string, []string) {
			return recordKey(record.Name) + ".json", e.fields(record)
		},
	}.All(ctx, cache)
	if err != nil {
		return nil, fmt.Errorf("read the records of the changes: %w", err)
	}
	for _, each := range all {
		if each.Fields != "" {
			summaries = append(summaries, summaryOf(each.Fields))
		}
	}
	return summaries, nil
}

// recordTable reads the shelf of records as a table. One that cannot be used is empty, and its next review says why.
type recordTable struct{ state.Shelf }

func (t recordTable) Get(ctx context.Context, entry string) (findings.Record, error) {
	data, err := t.Shelf.Get(ctx, entry)
	return recordIn(entry, data), err
}

func (t recordTable) Each(ctx context.Context, visit func(findings.Record)) error {
	return t.Shelf.Each(ctx, func(entry string, data []byte) { visit(recordIn(entry, data)) })
}

func recordIn(entry string, data []byte) (record findings.Record) {
	if json.Unmarshal(data, &record) != nil || record.SchemaVersion > recordVersion || recordKey(record.Name)+".json" != entry {
		return findings.Record{}
	}
	return record
}
