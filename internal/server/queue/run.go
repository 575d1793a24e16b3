package queue

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// Status says where a run stands.
type Status string

// The statuses. All but the first two are final.
const (
	Queued     Status = "queued"
	Running    Status = "running"
	Completed  Status = "completed"
	Failed     Status = "failed"
	Cancelled  Status = "cancelled"
	Superseded Status = "superseded"
	// Parked is for a run during which the process died again and again.
	Parked Status = "parked"
)

// Values lists every status.
func (Status) Values() []Status {
	return []Status{Queued, Running, Completed, Failed, Cancelled, Superseded, Parked}
}

// Final reports whether nothing more will happen to a run with this status.
func (s Status) Final() bool { return s != Queued && s != Running }

// Origin says how a request arrived.
type Origin string

// The origins.
const (
	FromAPI     Origin = "api"
	FromInbox   Origin = "inbox"
	FromWebhook Origin = "webhook"
	FromComment Origin = "comment"
)

// Request is what was asked for. It never changes.
type Request struct {
	ID string `json:"id"`
	// Repo is the repository's normalised name, and CloneURL where git finds it.
	Repo     string `json:"repo"`
	CloneURL string `json:"cloneUrl"`
	Head     string `json:"head"`
	// Base is empty for a review of the whole tree.
	Base      string    `json:"base,omitempty"`
	Origin    Origin    `json:"source"`
	Pull      *Pull     `json:"pullRequest,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
	// Fresh asks again where an answer is stored.
	Fresh bool `json:"fresh,omitempty"`
	// Continues names the run whose review this one goes on with, after a budget has renewed.
	Continues string `json:"continues,omitempty"`
}

// FirstID is the id of the run that began the review.
func (r Request) FirstID() string { return cmp.Or(r.Continues, r.ID) }

// Pull is the pull request that a run's result goes to.
type Pull struct {
	// Forge is empty for GitHub.
	Forge forge.Kind `json:"forge,omitempty"`
	// MergeCommit is set for a commit that a merge queue made of the pull request.
	MergeCommit string `json:"mergeCommit,omitempty"`

	Owner  string `json:"owner"`
	Repo   string `json:"repo"`
	Number int    `json:"number"`
	// Title, Author, Branch and BaseBranch are as the forge gave them, and may be empty.
	Title      string `json:"title,omitempty"`
	Author     string `json:"author,omitempty"`
	Branch     string `json:"branch,omitempty"`
	BaseBranch string `json:"baseBranch,omitempty"`
	// UpdatedAt orders pushes, whose deliveries may overtake each other.
	UpdatedAt time.Time `json:"updatedAt,omitzero"`
}

// MaxTitleBytes is as much of a pull request's title as is kept.
const MaxTitleBytes = 300

// Group is shared by the runs of one pull request, and is empty for any other run.
func (r Request) Group() string {
	if r.Pull == nil {
		return ""
	}
	if r.Pull.MergeCommit != "" {
		return r.Repo + "@" + r.Pull.MergeCommit
	}
	return fmt.Sprintf("%s#%d", r.Repo, r.Pull.Number)
}

// Fingerprint is equal for requests that ask for the same thing.
func (r Request) Fingerprint() string { return text.DigestOf(r.Repo, r.Head, r.Base, r.Group()) }

// Run is a request and what has become of it, over all its attempts.
type Run struct {
	Request
	Status Status `json:"status"`
	// Stopping is the status that a running run was told to end with.
	Stopping Status `json:"stopping,omitempty"`
	// Reason explains the status, or why the last attempt did not finish.
	Reason string `json:"reason,omitempty"`
	// Commit and BaseCommit are set once, by the first attempt that finds them.
	Commit     string `json:"commit,omitempty"`
	BaseCommit string `json:"baseCommit,omitempty"`

	// WaitingSince is when the run began to wait out an outage, and FailedAt when it was last put back after a failure.
	WaitingSince time.Time `json:"waitingSince,omitzero"`
	FailedAt     time.Time `json:"failedAt,omitzero"`
	NotBefore    time.Time `json:"notBefore,omitzero"`
	StartedAt    time.Time `json:"startedAt,omitzero"`
	FinishedAt   time.Time `json:"finishedAt,omitzero"`

	// Attempts is also the fence: only the attempt with this number may move the run on.
	Attempts int `json:"attempts"`
	// Stalls counts the attempts since the last progress, the current one included.
	Stalls int `json:"stalls"`
	// Timeouts counts those of them that were put back because the reviewer took too long.
	Timeouts int    `json:"timeouts,omitempty"`
	Worker   string `json:"worker,omitempty"`
	// Helpers counts the idle workers that have joined the current attempt.
	Helpers  int         `json:"helpers,omitempty"`
	Progress Progress    `json:"progress"`
	Usage    state.Usage `json:"usage"`

	// ReviewID names the review whose report is the result. Once it is set, only publishing is left.
	ReviewID     string        `json:"reviewId,omitempty"`
	Verdict      state.Verdict `json:"verdict,omitempty"`
	FindingCount int           `json:"findingCount"`
	// PartialID names the unfinished review of the last attempt. It is the report of a run that ends with no other.
	PartialID string `json:"partialReviewId,omitempty"`
	// Incomplete means that the review left something unread, and AlreadyReviewed that it needed no call.
	Incomplete      bool `json:"incomplete,omitempty"`
	AlreadyReviewed bool `json:"alreadyReviewed,omitempty"`
	// GoesOn means that a budget which renews cut a pull request's review short, so that another run continues it.
	GoesOn bool `json:"goesOn,omitempty"`
	// Published is the address of the summary comment.
	Published string `json:"published,omitempty"`
}

// Progress counts features.
type Progress struct {
	Done  int `json:"done"`
	Total int `json:"total"`
}

// Finish gives the run a final status.
func (r *Run) Finish(status Status, reason string) {
	r.Status, r.Reason, r.FinishedAt = status, reason, Now()
	r.Stopping, r.NotBefore, r.WaitingSince = "", time.Time{}, time.Time{}
}

// StartWaiting notes that the run waits out an outage, unless it does so already.
func (r *Run) StartWaiting() {
	if r.WaitingSince.IsZero() {
		r.WaitingSince = Now()
	}
}

// Progressed forgets the failures so far, since the run has got further.
func (r *Run) Progressed() {
	r.Stalls, r.Timeouts, r.WaitingSince, r.FailedAt = 0, 0, time.Time{}, time.Time{}
}

// Now is the time as records hold it.
func Now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// NewID returns an id that sorts by time.
func NewID() string {
	stamp := strings.Replace(time.Now().UTC().Format("20060102T150405.000000"), ".", "-", 1)
	return stamp + strings.ToLower(rand.Text()[:6])
}

// IsID reports whether s could be an id, and so is safe in a file's name.
func IsID(s string) bool {
	return s != "" && len(s) <= 64 && strings.Trim(s, "0123456789abcdefghijklmnopqrstuvwxyzT-") == ""
}

// ReviewCommand is the first argument in the record of a server's review. The second is the id of its run.
const ReviewCommand = "serve"

// LeaseName names the lease that the worker on a run holds.
func LeaseName(id string) string { return "run-" + id }

// ChangeName names the change that a request is about: its pull request, or else its two branches.
// It is empty for the whole tree and for a head that is given as a commit.
func (r Request) ChangeName() string {
	switch {
	case r.Base == "":
		return ""
	case r.Pull != nil:
		return findings.PullRequestName(r.Pull.Number)
	case strings.Trim(r.Head, "0123456789abcdef") == "":
		return ""
	default:
		return findings.BranchName(strings.TrimPrefix(r.Base, "refs/heads/"), strings.TrimPrefix(r.Head, "refs/heads/"))
	}
}
