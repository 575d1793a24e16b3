package queue

import (
	"log/slog"
	"os"
	"testing"

	"github.com/clawrun/clawrun/state"
)

func TestOneRepositoryLeavesAWorkerForTheNext(t *testing.T) {
	pending := []Request{{ID: "a1", Repo: "a"}, {ID: "a2", Repo: "a"}, {ID: "a3", Repo: "a"}}
	turns := newTurns(3)
	takeAll := func() (ids string) {
		for request, ok := turns.take(pending); ok; request, ok = turns.take(pending) {
			ids += request.ID
		}
		return ids
	}
	alone := takeAll()
	pending = append(pending, Request{ID: "b1", Repo: "b"}, Request{ID: "b2", Repo: "b"}, Request{ID: "c1", Repo: "c"})
	joined := takeAll()
	turns.giveBack(offer{Request: pending[0]})
	if got := alone + " " + joined + " " + takeAll(); got != "a1a2 b1 c1" {
		t.Errorf("got the turns %q", got)
	}
}

func TestAHalfWrittenEventCostsOnlyItself(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	store, err := state.Open(t.Context(), state.Options{Dir: t.TempDir()})
	must(err)
	defer store.Close()
	files, id := NewFiles(store, Limits{}, slog.New(slog.DiscardHandler)), NewID()
	must(files.Append(t.Context(), id, []Event{{Feature: "first"}, {Feature: "torn"}}))
	events, err := files.Events(t.Context(), id, 0)
	must(err)
	must(os.Truncate(files.eventPath(id), events[1].Seq-5))
	must(files.Append(t.Context(), id, []Event{{Feature: "next"}}))
	events, err = files.Events(t.Context(), id, events[0].Seq)
	if must(err); len(events) != 1 || events[0].Feature != "next" {
		t.Errorf("got %+v", events)
	}
}
