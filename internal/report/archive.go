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
	// lastLargeName describes the last large report of a whole tree: its digest, its name, and the digest of its files.
	lastLargeName = "last-large"
	// RepeatSuffix ends the name of a result that stands for an earlier run's.
	RepeatSuffix = ".same"
	// byDigest holds the reports that servers of earlier releases shared. Nothing is added to it.
	byDigest state.ShelfName = "shared-results"
)

// repeat is a report that differs from an earlier one only in its run and its usage.
type repeat struct {
	// SameAs names that one. Digest names it if it is on the shelf byDigest.
	SameAs string       `json:"sameAs"`
	Digest string       `json:"digest,omitempty"`
	Usage  *state.Usage `json:"usage"`
}

// Filing says how a report is stored.
type Filing struct {
	Name string
	// Series tells repositories apart that share a store.
	Series string
	// MayRepeat stores only a reference if the report repeats the last large one of its series.
	MayRepeat    bool
	WithMarkdown bool
}

// Save stores a report, and returns the name of the one that holds its content.
func Save(ctx context.Context, store *state.Store, r *Report, as Filing) (name string, err error) {
	results, digest := store.Shelf(state.Results), sharingDigest(r)
	if digest != "" && as.MayRepeat {
		last, _ := results.Get(ctx, lastLargeName+as.Series) // Without it, the report is stored whole.
		rest, same := strings.CutPrefix(string(last), digest+" ")
		if earlier, files, _ := strings.Cut(rest, " "); same && keepIfWhole(ctx, store, earlier, files) {
			data, err := json.Marshal(repeat{SameAs: earlier, Usage: r.Usage})
			if err == nil {
				err = results.Put(ctx, as.Name+RepeatSuffix, data)
			}
			return earlier, err
		}
	}
	var markdown bytes.Buffer
	data, err := Pack(r)
	if err == nil {
		err = results.Put(ctx, as.Name+PackedSuffix, data)
	}
	if err == nil && as.WithMarkdown {
		if err = Render(&markdown, Markdown, r); err == nil {
			err = store.Shelf(state.Reports).Put(ctx, as.Name+".md", markdown.Bytes())
		}
	}
	if err == nil && digest != "" {
		err = results.Put(ctx, lastLargeName+as.Series, []byte(digest+" "+as.Name+" "+filesDigest(data, markdown.Bytes())))
	}
	return as.Name, err
}

// sharingDigest covers all of a report but its run's id and usage. It is empty unless the report
// is a large one of a whole tree, from a run that completed, which a later run may repeat.
func sharingDigest(r *Report) string {
	if r.Base != "" || r.Status != state.RunCompleted || len(r.Items)+len(r.Features) < minSharedEntries {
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
	if err == nil && (json.Unmarshal(data, &r) != nil || r.SameAs+r.Digest == "") {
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

// Load returns what [Save] stored under a name, which a repeat gets as its run's id.
func Load(ctx context.Context, store *state.Store, name string) (*Report, error) {
	same, err := readRepeat(ctx, store, name)
	if err != nil && !errors.Is(err, state.ErrNotFound) {
		return nil, err
	}
	shelf, file := state.Results, cmp.Or(same.SameAs, same.Digest, name)+PackedSuffix
	if same.Digest != "" {
		shelf = byDigest
	}
	data, err := store.Shelf(shelf).Get(ctx, file)
	if err != nil {
		return nil, err
	}
	r, err := Unpack(data)
	if err != nil {
		return nil, fmt.Errorf("%w %s/%s: %w", ErrDamaged, shelf, file, err)
	}
	if same != (repeat{}) {
		r.RunID, r.Usage = name, same.Usage
	}
	return r, nil
}

// Prune removes the reports that have expired, but for those that another repeats or is about to.
func Prune(ctx context.Context, store *state.Store, hasExpired func(name string) bool) error {
	results := store.Shelf(state.Results)
	entries, err := results.List(ctx)
	shared, sharedErr := store.Shelf(byDigest).List(ctx)
	if err := cmp.Or(err, sharedErr); err != nil {
		return err
	}
	inUse := map[string]bool{}
	for _, entry := range entries {
		name, isRepeat := strings.CutSuffix(strings.TrimSuffix(entry.Name, PackedSuffix), RepeatSuffix)
		var same repeat
		switch {
		case strings.HasPrefix(name, lastLargeName):
			var last []byte
			last, err = results.Get(ctx, name)
			_, rest, _ := strings.Cut(string(last), " ")
			same.SameAs, _, _ = strings.Cut(rest, " ")
		case hasExpired(name):
			continue
		case isRepeat:
			same, err = readRepeat(ctx, store, name)
		}
		if err != nil && !errors.Is(err, state.ErrNotFound) {
			return err // It is not known which reports are in use.
		}
		inUse[entry.Name], inUse[same.SameAs+same.Digest+PackedSuffix] = true, true
	}
	for shelf, entries := range map[state.ShelfName][]state.Entry{state.Results: entries, byDigest: shared} {
		for _, entry := range entries {
			if inUse[entry.Name] {
				continue
			}
			if _, err := store.Shelf(shelf).Expire(ctx, entry); err != nil {
				return err
			}
		}
	}
	return nil
}
