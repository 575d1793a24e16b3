package state

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

// plant stores bytes that the store's own methods would refuse.
func plant(t *testing.T, store *Store, k key, data string) {
	t.Helper()
	must(t, store.backend.update(t.Context(), []edit{{k, func(content) (revision, error) {
		return revision{data: []byte(data)}, nil
	}}}))
}

func rawOf(t testing.TB, store *Store, k key) string {
	t.Helper()
	return string(got(store.backend.get(t.Context(), k))(t).data)
}

func emptyStoreReadsAsEmpty(t *testing.T, s site) {
	store, ctx := s.client(t), t.Context()
	wantError(t, errorOf(store.Project(ctx)), ErrNotFound)
	wantError(t, errorOf(store.Runs().Get(ctx, "r")), ErrNotFound)
	wantError(t, errorOf(store.Patches().Update(ctx, "p", func(*Patch) error { return nil })), ErrNotFound)
	wantError(t, errorOf(store.ClaimFeature(ctx, "f", "run")), ErrNotFound)
	wantError(t, errorOf(store.Held(ctx, "name")), ErrNotFound)
	wantError(t, errorOf(store.Shelf(Answers).Get(ctx, "a")), ErrNotFound)
	must(t, store.Findings().Delete(ctx, "x"))
	equal(t, "features", len(got(store.Features().All(ctx))(t)), 0)
	equal(t, "locks", len(got(store.Locks(ctx))(t)), 0)
	equal(t, "closed runs", len(got(store.CloseAbandonedRuns(ctx))(t)), 0)
	health := got(store.Inspect(ctx))(t)
	must(t, errors.Join(health.Writable, health.Locking))
}

func recordsRoundTrip(t *testing.T, s site) {
	writer, reader, ctx := s.client(t), s.client(t), t.Context()
	project := got(writer.UpdateProject(ctx, func(p *Project) error { p.ID, p.Name = "prj", "Café <b>"; return nil }))(t)
	equal(t, "createdAt is set", project.CreatedAt != "", true)
	equal(t, "name", got(reader.Project(ctx))(t).Name, "Café <b>")

	addFeatures(t, writer, "b", "a-1", "a", "é")
	equalList(t, "ids", got(reader.Features().IDs(ctx))(t), "a", "a-1", "b", "é")
	updated := got(writer.Features().Update(ctx, "b", func(f *Feature) error { f.Title = "new"; return nil }))(t)
	equal(t, "returned updatedAt", updated.UpdatedAt, featureOf(t, reader, "b").UpdatedAt)
	must(t, writer.Features().Delete(ctx, "a"))
	all := got(reader.Features().All(ctx))(t)
	equalList(t, "titles", []string{all[0].Title, all[1].Title, all[2].Title}, "Feature a-1", "new", "Feature é")
}

func badChangesWriteNothing(t *testing.T, s site) {
	store, ctx, refusal := s.client(t), t.Context(), errors.New("no")
	addFeatures(t, store, "f")
	before := rawOf(t, store, key{kindFeature, "f"})
	for name, change := range map[string]func(*Feature) error{
		"an error":       func(f *Feature) error { f.Title = "x"; return refusal },
		"another id":     func(f *Feature) error { f.ID = "g"; return nil },
		"a bad status":   func(f *Feature) error { f.Status = "done"; return nil },
		"nothing at all": func(*Feature) error { return nil },
	} {
		err := errorOf(store.Features().Update(ctx, "f", change))
		equal(t, name+" fails", err != nil, name != "nothing at all")
		equal(t, "record after "+name, rawOf(t, store, key{kindFeature, "f"}), before)
	}
	lease, change := got(store.ClaimFeature(ctx, "f", "run"))(t), reviewed("good", "bad")
	change.Findings[1].Severity = "hihg"
	equal(t, "a bad finding fails", lease.Commit(ctx, change) != nil, true)
	equalList(t, "findings", got(store.Findings().IDs(ctx))(t))
	must(t, lease.Commit(ctx, reviewed("good")))
}

func invalidIDsAreRefused(t *testing.T, s site) {
	store, ctx := s.client(t), t.Context()
	for _, id := range []string{"", "..", "a/b", "../x", ".tmp-1", "a\x00", "a\n", strings.Repeat("x", 201)} {
		for _, err := range []error{
			errorOf(store.Features().Get(ctx, id)), store.Runs().Delete(ctx, id),
			store.Findings().Upsert(ctx, []string{id}, nil), errorOf(store.ClaimFeature(ctx, id, "run")),
			errorOf(store.Hold(ctx, id, "run")), errorOf(store.Hold(ctx, "name", id)), errorOf(store.StartRun(ctx, Run{ID: id})),
			store.Shelf(Plans).Put(ctx, id, nil), store.Shelf(ShelfName(id)).Put(ctx, "a", nil),
		} {
			wantError(t, err, ErrInvalidID)
		}
	}
	wantError(t, store.Shelf("locks").Put(ctx, "f.json", nil), ErrInvalidID)
	wantError(t, store.Shelf(Settings).Put(ctx, "project.json", nil), ErrInvalidID)
	longest := strings.Repeat("x", 200)
	addFeatures(t, store, longest)
	must(t, got(store.ClaimFeature(ctx, longest, "run"))(t).Commit(ctx, reviewed(longest)))
}

func concurrentUpdatesAllCount(t *testing.T, s site) {
	const writers, each = 6, 15
	ctx := t.Context()
	addFeatures(t, s.client(t), "f")
	var group errgroup.Group
	for writer := range writers {
		store := s.client(t)
		group.Go(func() (err error) {
			for _, tag := range numbered(fmt.Sprint(writer, "-"), each) {
				err = errors.Join(err,
					errorOf(store.Features().Update(ctx, "f", func(f *Feature) error { f.Tags = append(f.Tags, tag); return nil })),
					store.Shelf(Plans).Update(ctx, "count", func(old []byte) ([]byte, error) { return append(old, 'x'), nil }))
			}
			return err
		})
	}
	must(t, group.Wait())
	equal(t, "tags", len(featureOf(t, s.client(t), "f").Tags), writers*each)
	equal(t, "bytes", len(got(s.client(t).Shelf(Plans).Get(ctx, "count"))(t)), writers*each)
}

func unreadableRecordsAreKept(t *testing.T, s site) {
	var warned warningLog
	store, ctx := s.open(t, Options{Warn: warned.add}), t.Context()
	addFeatures(t, store, "good")
	for id, data := range map[string]string{"empty": "", "cut": `{"schemaVersion":1,"feat`, "other": rawOf(t, store, key{kindFeature, "good"})} {
		plant(t, store, key{kindFeature, id}, data)
	}
	for range 2 {
		equal(t, "readable features", len(got(store.Features().All(ctx))(t)), 1)
	}
	equal(t, "warnings", len(warned.all()), 3)
	equal(t, "name", wantErrorAs[*UnreadableError](t, errorOf(store.ClaimFeature(ctx, "cut", "run"))).Name, "features/cut.json")
	equal(t, "unreadable", len(got(store.Inspect(ctx))(t).Unreadable), 3)

	addFeatures(t, store, "cut")
	equal(t, "rebuilt", featureOf(t, store, "cut").Title, "Feature cut")
	equal(t, "set aside", wantErrorAs[*UnreadableError](t, warned.all()[3]).MovedTo != "", true)
	repaired := got(store.Repair(ctx))(t)
	equal(t, "repaired", len(repaired) == 2 && repaired[0].MovedTo != "" && repaired[1].MovedTo != "", true)
	equalList(t, "ids", got(store.Features().IDs(ctx))(t), "cut", "good")

	plant(t, store, key{kindFinding, "x"}, "{")
	must(t, got(store.ClaimFeature(ctx, "good", "run"))(t).Commit(ctx, reviewed("x")))
	equal(t, "rebuilt finding", got(store.Findings().Get(ctx, "x"))(t).Title, "Finding x")
}

func newerRecordsAreLeftAlone(t *testing.T, s site) {
	const newer = `{"schemaVersion":2,"featureId":["f"]}`
	store, ctx := s.client(t), t.Context()
	plant(t, store, key{kindFeature, "f"}, newer)
	plant(t, store, key{kindFinding, "x"}, newer)
	addFeatures(t, store, "f", "g")
	wantError(t, got(store.ClaimFeature(ctx, "g", "run"))(t).Commit(ctx, reviewed("x")), errNewerSchema)
	equal(t, "moved to", got(store.Repair(ctx))(t)[0].MovedTo, "")
	equal(t, "feature", rawOf(t, store, key{kindFeature, "f"}), newer)
	equal(t, "finding", rawOf(t, store, key{kindFinding, "x"}), newer)
}

func shelvesKeepBytes(t *testing.T, s site) {
	ctx := t.Context()
	store := s.open(t, Options{Untrusted: func(name string) bool { return name == "answers/planted" }})
	answers := store.Shelf(Answers)
	for name, data := range map[string]string{"b": "\x00\xff", "a": "", "planted": "pass"} {
		must(t, answers.Put(ctx, name, []byte(data)))
	}
	equal(t, "b", string(got(answers.Get(ctx, "b"))(t)), "\x00\xff")
	equal(t, "a", string(got(answers.Get(ctx, "a"))(t)), "")
	wantError(t, errorOf(answers.Get(ctx, "planted")), ErrNotFound)
	wantError(t, errorOf(store.Shelf(Plans).Get(ctx, "b")), ErrNotFound)
	must(t, answers.Update(ctx, "planted", func(old []byte) ([]byte, error) {
		equal(t, "an untrusted entry is hidden", old == nil, true)
		return nil, nil
	}))
	must(t, answers.Update(ctx, "b", func(old []byte) ([]byte, error) { old[0] = 'x'; return old, nil }))
	equal(t, "b changed in place", string(got(answers.Get(ctx, "b"))(t)), "x\xff")
	must(t, answers.Delete(ctx, "a"))
	entries := got(answers.List(ctx))(t)
	equal(t, "entries", len(entries) == 1 && entries[0].Name == "b" && entries[0].Size == 2 && !entries[0].Modified.IsZero(), true)

	got(store.UpdateProject(ctx, func(p *Project) error { p.ID = "prj"; return nil }))(t)
	must(t, store.Shelf(Settings).Put(ctx, "config.json", []byte("{}")))
	equal(t, "settings entries", len(got(store.Shelf(Settings).List(ctx))(t)), 1)
}

func onlyUntouchedEntriesExpire(t *testing.T, s site) {
	answers, ctx := s.client(t).Shelf(Answers), t.Context()
	must(t, answers.Put(ctx, "a", []byte("paid")))
	must(t, answers.Touch(ctx, "absent"))
	listed := got(answers.List(ctx))(t)[0]
	var touched Entry
	eventually(t, "the time to move", func() bool {
		must(t, answers.Touch(ctx, "a"))
		touched = got(answers.List(ctx))(t)[0]
		return touched.Modified.After(listed.Modified)
	})
	equal(t, "expired though touched", got(answers.Expire(ctx, listed))(t), false)
	equal(t, "content", string(got(answers.Get(ctx, "a"))(t)), "paid")
	equal(t, "expired", got(answers.Expire(ctx, touched))(t), true)
	equal(t, "entries", len(got(answers.List(ctx))(t)), 0)
}

func eachWriteGivesANewVersion(t *testing.T, s site) {
	store, ctx := s.client(t), t.Context()
	addFeatures(t, store, "b", "a-1", "a")
	settled := func() []Version {
		for {
			versions := got(store.Features().Versions(ctx))(t)
			if !slices.ContainsFunc(versions, func(v Version) bool { return v.Tag == "" }) {
				return versions
			}
			time.Sleep(50 * time.Millisecond)
		}
	}
	before := settled()
	got(store.Features().Update(ctx, "b", func(f *Feature) error { f.Title += "!"; return nil }))(t)
	after := settled()
	equalList(t, "ids", []string{after[0].ID, after[1].ID, after[2].ID}, "a", "a-1", "b")
	equal(t, "the others are the same", slices.Equal(before[:2], after[:2]), true)
	equal(t, "the written one is the same", before[2] == after[2], false)
}
