package report

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/clawrun/clawrun/state"
)

const (
	// minSharedEntries is the number of findings and features from which a repeated report is not stored again.
	minSharedEntries = 100
	// lastLargeName describes the last large report of a whole tree: its digest, its run, and the digest of its files.
	lastLargeName = "last-large"
	// RepeatSuffix ends the name of a result that stands for an earlier run's.
	RepeatSuffix = ".same"
)

// repeat is a report that differs from the one of the run SameAs only in these.
type repeat struct {
	SameAs string       `json:"sameAs"`
	Usage  *state.Usage `json:"usage"`
}

// Save stores a run's report, and returns the Markdown file. If the run had nothing to review
// and would only repeat a large report, it stores a reference, and returns that report's file.
func Save(ctx context.Context, store *state.Store, r *Report, nothingDue bool) (path string, err error) {
	results, reports := store.Shelf(state.Results), store.Shelf(state.Reports)
	digest := SharingDigest(r)
	if digest != "" && nothingDue {
		last, _ := results.Get(ctx, lastLargeName) // Without it, the report is stored whole.
		rest, same := strings.CutPrefix(string(last), digest+" ")
		if earlier, files, _ := strings.Cut(rest, " "); same && keepIfWhole(ctx, store, earlier, files) {
			data, err := json.Marshal(repeat{SameAs: earlier, Usage: r.Usage})
			if err == nil {
				err = results.Put(ctx, r.RunID+RepeatSuffix, data)
			}
			return reports.Path(earlier + ".md"), err
		}
	}
	var markdown bytes.Buffer
	data, err := Pack(r)
	if err == nil {
		err = Render(&markdown, Markdown, r)
	}
	if err == nil {
		err = results.Put(ctx, r.RunID+PackedSuffix, data)
	}
	if err == nil {
		err = reports.Put(ctx, r.RunID+".md", markdown.Bytes())
	}
	if err == nil && digest != "" {
		err = results.Put(ctx, lastLargeName, []byte(digest+" "+r.RunID+" "+filesDigest(data, markdown.Bytes())))
	}
	return reports.Path(r.RunID + ".md"), err
}

// SharingDigest covers all of a report but its run's id and usage. It is empty unless the report
// is a large one of a whole tree, which a later run may repeat.
func SharingDigest(r *Report) string {
	if r.Base != "" || len(r.Items)+len(r.Features) < minSharedEntries {
		return ""
	}
	hash, head := sha256.New(), *r
	head.RunID, head.Usage, head.Items = "", nil, nil
	encoder := json.NewEncoder(hash)
	err := encoder.Encode(&head)
	for i := 0; err == nil && i < len(r.Items); i++ {
		err = encoder.Encode(&r.Items[i])
	}
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func filesDigest(packed, markdown []byte) string {
	return fmt.Sprintf("%x%x", sha256.Sum256(packed), sha256.Sum256(markdown))
}

// keepIfWhole reports whether a run's files are as they were written. It marks them as in use, for a gc that is under way.
func keepIfWhole(ctx context.Context, store *state.Store, runID, digest string) bool {
	read := func(name state.ShelfName, suffix string) (data []byte) {
		if shelf := store.Shelf(name); shelf.Touch(ctx, runID+suffix) == nil {
			data, _ = shelf.Get(ctx, runID+suffix) // The digest tells.
		}
		return data
	}
	return filesDigest(read(state.Results, PackedSuffix), read(state.Reports, ".md")) == digest
}

func readRepeat(ctx context.Context, store *state.Store, runID string) (r repeat, err error) {
	data, err := store.Shelf(state.Results).Get(ctx, runID+RepeatSuffix)
	if err == nil && (json.Unmarshal(data, &r) != nil || r.SameAs == "") {
		err = fmt.Errorf("result %w: %s%s is damaged", state.ErrNotFound, runID, RepeatSuffix)
	}
	return r, err
}

// SameAs returns the run whose stored report stands for this one's, or "".
func SameAs(ctx context.Context, store *state.Store, runID string) string {
	r, _ := readRepeat(ctx, store, runID) // Then it needs no other.
	return r.SameAs
}

// ErrDamaged means that a stored report cannot be unpacked.
var ErrDamaged = errors.New("unreadable result")

// Load returns what [Save] stored.
func Load(ctx context.Context, store *state.Store, runID string) (*Report, error) {
	same, _ := readRepeat(ctx, store, runID) // Most runs have none.
	name := cmp.Or(same.SameAs, runID) + PackedSuffix
	data, err := store.Shelf(state.Results).Get(ctx, name)
	if err != nil {
		return nil, err
	}
	r, err := Unpack(data)
	if err != nil {
		return nil, fmt.Errorf("%w results/%s: %w", ErrDamaged, name, err)
	}
	if same.SameAs != "" {
		r.RunID, r.Usage = runID, same.Usage
	}
	return r, nil
}
