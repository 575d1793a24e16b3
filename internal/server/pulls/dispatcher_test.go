package pulls

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/server/queue"
)

var (
	errDown = errors.New("the forge is down")
	noon    = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
)

func TestATaskWaitsLongerAfterEachFailure(t *testing.T) {
	var task progress
	for i, try := range []struct {
		err  error
		wait time.Duration
	}{
		{errDown, time.Minute}, {errDown, 3 * time.Minute}, {errDown, 9 * time.Minute}, {errDown, longestDelay},
		{nil, pollPeriod}, {errDown, time.Minute},
	} {
		task.noteTry(try.err, noon, time.Minute)
		if wait := task.notBefore.Sub(noon); wait != try.wait || task.following != (try.err == nil) {
			t.Errorf("after try %d it waits %s, and following is %t", i, wait, task.following)
		}
	}
}

func TestWhenATaskIsGivenUp(t *testing.T) {
	for name, test := range map[string]struct {
		err       error
		failedFor time.Duration
		want      bool
	}{
		"an outage":               {errDown, time.Hour, false},
		"an outage of over a day": {errDown, maxTrying + time.Second, true},
		"a refused token":         {forge.ErrUnauthorized, time.Hour, false},
		"no token":                {fmt.Errorf("%w: set one", ErrNoToken), 0, true},
		"a deleted pull request":  {forge.ErrNotFound, 0, true},
		"a rejected write":        {forge.ErrRejected, 0, true},
	} {
		var task progress
		task.noteTry(test.err, noon, time.Minute)
		if got := task.isHopeless(test.err, noon.Add(test.failedFor)); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestWhichTasksShareATry(t *testing.T) {
	on := func(kind taskKind, run string, number int) *progress {
		request := queue.Request{ID: run, Repo: "https://example.invalid/acme/shop", Pull: &queue.Pull{Owner: "acme", Repo: "shop", Number: number}}
		return &progress{name: run, task: task{Kind: kind, Request: request}}
	}
	for name, test := range map[string]struct {
		a, b *progress
		want bool
	}{
		"two comments on a pull request": {on(answerCommands, "a", 1), on(answerCommands, "b", 1), true},
		"comments on two pull requests":  {on(answerCommands, "a", 1), on(answerCommands, "b", 2), false},
		"a command and a question":       {on(answerCommands, "a", 1), on(answerQuestions, "b", 1), false},
		"two runs":                       {on(followRun, "a", 1), on(followRun, "b", 1), false},
		"two skipped heads":              {on(saySkipped, "a", 1), on(saySkipped, "b", 1), false},
	} {
		if got := test.a.batch() == test.b.batch(); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
