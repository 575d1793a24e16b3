package patch

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/scratch"
	"github.com/clawrun/clawrun/state"
)

// Proposals holds each fix that was paid for until it is applied or rejected. It is not
// the Answers shelf, which other projects may share, because these are whole source files.
const Proposals state.ShelfName = "proposals"

// The shelves that hold patches. An entry is named by the patch's id.
const (
	// Manifests has the manifest of each patch that is in a tree.
	Manifests state.ShelfName = "manifests"
	// Attempts has a manifest for each attempt that changed something, applied or not.
	Attempts state.ShelfName = "attempts"
	// Diffs has the same attempts as text.
	Diffs state.ShelfName = "diffs"
)

// Manifest is a patch with all that is needed to apply, undo or commit it.
type Manifest struct {
	ID      string `json:"patchAttemptId"`
	Finding string `json:"findingId"`
	// Checkout tells apart the checkouts that share a store.
	Checkout scratch.Path `json:"checkout"`
	// Base and Branch are the head on which the patch was made.
	Base      string    `json:"baseSha"`
	Branch    string    `json:"branch"`
	CreatedAt time.Time `json:"createdAt"`
	// Sequence orders the manifests of a checkout, which the clocks of two hosts may not.
	Sequence int     `json:"sequence"`
	Changes  Changes `json:"changes"`
	// NewFolders are those that applying it created.
	NewFolders []scratch.Path `json:"newFolders"`

	// reconstructed is set if nothing is known of the files before.
	reconstructed bool
}

// envelope is a stored manifest. The signature covers the very bytes that are decoded.
type envelope struct {
	SchemaVersion int             `json:"schemaVersion"`
	Signature     string          `json:"signature"`
	Manifest      json.RawMessage `json:"manifest"`
}

// sign covers the place too, so that a manifest cannot be passed off as another.
func sign(key Key, shelf state.ShelfName, id string, body []byte) string {
	mac := hmac.New(sha256.New, []byte(key.Reveal()))
	fmt.Fprintf(mac, "%s\x00%s\x00", shelf, id)
	mac.Write(body)
	return hex.EncodeToString(mac.Sum(nil))
}

// CheckID refuses what cannot be the id of a patch.
func CheckID(id string) error {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	const maxIDBytes = 120
	if rest, found := strings.CutPrefix(id, "pat_"); !found || rest == "" || len(id) > maxIDBytes || strings.Trim(rest, alphabet) != "" {
		return config.Invalid("malformed patch id %.80q: an id is pat_ followed by letters, digits, - and _", id)
	}
	return nil
}

// Stored is a manifest as it was found.
type Stored struct {
	// Manifest is only a claim unless Valid is set. Its ID is always the entry's.
	Manifest
	Valid bool
	// Written is when the store last saw it change. Only [Ledger.List] sets it.
	Written time.Time
}

// Keep stores an attempt and its diff.
func (l *Ledger) Keep(ctx context.Context, m *Manifest, diff []byte) error {
	if err := l.Store.Shelf(Diffs).Put(ctx, m.ID+".diff", diff); err != nil {
		return fmt.Errorf("keep the diff: %w", err)
	}
	return l.put(ctx, Attempts, m)
}

func (l *Ledger) put(ctx context.Context, shelf state.ShelfName, m *Manifest) error {
	if l.Key == "" {
		return errors.New("there is no key to sign the manifest with")
	}
	m.Checkout, m.CreatedAt = scratch.Path(l.Checkout), time.Now().UTC()
	body, err := json.Marshal(m)
	if err == nil {
		body, err = json.Marshal(envelope{SchemaVersion: 1, Signature: sign(l.Key, shelf, m.ID, body), Manifest: body})
	}
	if err == nil {
		err = l.Store.Shelf(shelf).Put(ctx, m.ID+".json", body)
	}
	if err != nil {
		return fmt.Errorf("store the manifest: %w", err)
	}
	return nil
}

// Get reads a manifest from Manifests or Attempts. The error is state.ErrNotFound if there is none.
func (l *Ledger) Get(ctx context.Context, shelf state.ShelfName, id string) (*Stored, error) {
	data, err := l.Store.Shelf(shelf).Get(ctx, id+".json")
	if err != nil {
		return nil, err
	}
	var sealed envelope
	stored := &Stored{}
	readable := json.Unmarshal(data, &sealed) == nil && json.Unmarshal(sealed.Manifest, &stored.Manifest) == nil
	stored.Valid = readable && sealed.SchemaVersion == 1 && l.Key != "" &&
		hmac.Equal([]byte(sealed.Signature), []byte(sign(l.Key, shelf, id, sealed.Manifest)))
	stored.ID = id
	return stored, nil
}

// List returns every manifest of every checkout, newest first, whether or not it is valid.
func (l *Ledger) List(ctx context.Context) ([]*Stored, error) {
	entries, err := l.Store.Shelf(Manifests).List(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the manifests: %w", err)
	}
	var all []*Stored
	for _, entry := range entries {
		id, isManifest := strings.CutSuffix(entry.Name, ".json")
		if !isManifest {
			continue
		}
		stored, err := l.Get(ctx, Manifests, id)
		if errors.Is(err, state.ErrNotFound) {
			stored = &Stored{Manifest: Manifest{ID: id}}
		} else if err != nil {
			return nil, fmt.Errorf("read the manifest of %s: %w", id, err)
		}
		stored.Written = entry.Modified
		all = append(all, stored)
	}
	for _, id := range l.Tracked {
		if info, err := os.Lstat(l.Store.Shelf(Manifests).Path(id + ".json")); err == nil {
			all = append(all, &Stored{Manifest: Manifest{ID: id}, Written: info.ModTime()})
		}
	}
	slices.SortFunc(all, func(a, b *Stored) int { return cmp.Or(b.Time().Compare(a.Time()), strings.Compare(a.ID, b.ID)) })
	return all, nil
}

// Time is when the manifest was made. One that is not valid cannot make itself older than its entry.
func (s *Stored) Time() time.Time {
	if !s.Valid && s.Written.After(s.CreatedAt) {
		return s.Written
	}
	return s.CreatedAt
}

// Recorded returns the verified manifest of an attempt. The error is state.ErrNotFound if it has none.
func (l *Ledger) Recorded(ctx context.Context, id string) (*Manifest, error) {
	stored, err := l.Get(ctx, Attempts, id)
	if err != nil {
		return nil, err
	}
	if !stored.Valid {
		return nil, l.unverified(id)
	}
	return &stored.Manifest, nil
}
