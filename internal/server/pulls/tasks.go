package pulls

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/state"
)

const taskShelf state.ShelfName = "pull-tasks"

type taskKind string

const (
	// followRun lasts as long as its run, whose status it keeps true.
	followRun        taskKind = "status"
	answerCommands   taskKind = "commands"
	answerQuestions  taskKind = "questions"
	publishDecisions taskKind = "decisions"
	saySkipped       taskKind = "skipped"
	refreshStatus    taskKind = "refresh"
)

// task is something to do on the pull request of a request. It says only where to look, so doing it twice is harmless.
type task struct {
	Kind    taskKind      `json:"kind"`
	Request queue.Request `json:"request"`
	// Reason says why the pull request was skipped.
	Reason string `json:"reason,omitempty"`
}

// Accepted notes a new run, whose commit is to be pending until it ends, or one that has begun to wait out an outage.
func (p *Pulls) Accepted(ctx context.Context, request queue.Request) error {
	return p.add(ctx, task{Kind: followRun, Request: request})
}

// Commented notes that a pull request may have a new command. The request needs only its repository and its pull request.
func (p *Pulls) Commented(ctx context.Context, request queue.Request) error {
	return p.add(ctx, task{Kind: answerCommands, Request: request})
}

// Decided notes that a person has decided on a finding of a run.
func (p *Pulls) Decided(ctx context.Context, request queue.Request) error {
	return p.add(ctx, task{Kind: publishDecisions, Request: request})
}

// Draft is the reason for skipping a draft.
const Draft = "a draft is reviewed once it is ready"

// Skipped notes that a pull request's head gets no review.
func (p *Pulls) Skipped(ctx context.Context, request queue.Request, reason string) error {
	return p.add(ctx, task{Kind: saySkipped, Request: request, Reason: reason})
}

// Refresh notes that the status of a pull request's head may be out of date.
func (p *Pulls) Refresh(ctx context.Context, request queue.Request) error {
	return p.add(ctx, task{Kind: refreshStatus, Request: request})
}

// add returns once the task is durable.
func (p *Pulls) add(ctx context.Context, t task) error {
	if t.Request.Pull == nil {
		return nil
	}
	data, err := json.Marshal(t)
	if err == nil {
		err = p.Store.Shelf(taskShelf).Put(ctx, queue.NewID(), data)
	}
	if err != nil {
		return fmt.Errorf("store the task for the pull request: %w", err)
	}
	p.wakeUp()
	return nil
}

func (p *Pulls) woken() chan struct{} {
	p.once.Do(func() { p.wake = make(chan struct{}, 1) })
	return p.wake
}

func (p *Pulls) wakeUp() {
	select {
	case p.woken() <- struct{}{}:
	default:
	}
}

func (p *Pulls) do(ctx context.Context, t task) (done bool, err error) {
	switch t.Kind {
	case followRun:
		return p.syncStatus(ctx, t.Request)
	case answerCommands:
		err = p.respond(ctx, commanding, t.Request)
	case answerQuestions:
		err = p.respond(ctx, asking, t.Request)
	case publishDecisions:
		err = p.publishDecisions(ctx, t.Request)
	case saySkipped:
		err = p.saySkipped(ctx, t.Request, t.Reason)
	case refreshStatus:
		err = p.refreshStatus(ctx, t.Request)
	}
	return true, err
}

// isLasting reports whether another try would meet the same refusal. A token or its rights may be mended at any time.
func isLasting(err error) bool {
	return slices.ContainsFunc([]error{ErrNoToken, forge.ErrNotFound, forge.ErrRejected},
		func(kind error) bool { return errors.Is(err, kind) })
}
