package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/featuremap"
	"github.com/clawrun/clawrun/internal/fix"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// DoctorOptions tunes [Workspace.Doctor].
type DoctorOptions struct {
	// Live puts one tiny question, so that a bad key fails here and not in a run. For an
	// endpoint it also shows whether streaming, tools and structured output work.
	// Each fallback, and each lane with a reviewer of its own, is asked too.
	Live bool
	// Repair sets unreadable records aside and rebuilds those that the checkout can give.
	Repair bool
}

// Diagnosis is what [Workspace.Doctor] found.
type Diagnosis struct {
	Root string `json:"root"`
	// State is "ok", "missing" or "damaged".
	State           string               `json:"state"`
	Provider        string               `json:"provider"`
	Model           state.OptionalString `json:"model"`
	ReasoningEffort state.OptionalString `json:"reasoningEffort"`
	ProviderVersion state.OptionalString `json:"providerVersion"`
	ProviderReason  string               `json:"providerReason"`
	StateDir        string               `json:"stateDir"`
	Checks          []Check              `json:"checks"`
	Settings        []Setting            `json:"settings"`
}

// Check is one thing that the doctor looked at.
type Check struct {
	Name   string      `json:"name"`
	Status CheckStatus `json:"status"`
	Detail string      `json:"detail"`
}

// CheckStatus says whether a run would get past a check.
type CheckStatus string

// The check statuses.
const (
	CheckOK   CheckStatus = "ok"
	CheckWarn CheckStatus = "warn"
	CheckFail CheckStatus = "fail"
)

// Setting is a setting's Name and Value, with secrets hidden, and its Source.
type Setting = config.Described

func (d *Diagnosis) note(name string, status CheckStatus, format string, args ...any) {
	d.Checks = append(d.Checks, Check{Name: name, Status: status, Detail: fmt.Sprintf(format, args...)})
}

// Doctor checks git, the state, the settings and the provider. If a run could not
// work, it returns the diagnosis beside the error.
func (w *Workspace) Doctor(ctx context.Context, options DoctorOptions) (*Diagnosis, error) {
	s, err := w.begin(ctx)
	if err != nil {
		return nil, err
	}
	defer s.End()
	d := &Diagnosis{Root: s.Checkout.Root, StateDir: s.Store.Location(), State: "missing", Settings: s.Settings.Describe()}
	checkGit(ctx, s, d)
	var repairErr error
	if options.Repair {
		fix.FinishInterrupted(ctx, s)
		repairErr = repair(ctx, s, d)
	} else {
		fix.WarnIfInterrupted(ctx, s)
	}
	stateErr := checkState(ctx, s, d)
	return d, cmp.Or(repairErr, checkProvider(ctx, s, d, options.Live), checkLanes(ctx, s, d, options.Live), stateErr)
}

func checkGit(ctx context.Context, s *session.Session, d *Diagnosis) {
	if !s.Checkout.IsGit() {
		d.note("git", CheckWarn, "no repository or no git here: files are walked, and --since cannot work")
		return
	}
	version, err := s.Checkout.Git(ctx, "version")
	switch {
	case err != nil:
		d.note("git", CheckWarn, "%v", err)
	case s.Checkout.IsShallow(ctx):
		d.note("git", CheckWarn, "a shallow clone, in which --since may find no base; run `git fetch --unshallow`")
	default:
		d.note("git", CheckOK, "%s", strings.TrimSpace(string(version)))
	}
}

func checkState(ctx context.Context, s *session.Session, d *Diagnosis) error {
	if exists, _ := s.HasProject(ctx); exists { // Inspect names whatever went wrong.
		d.State = "ok"
	}
	health, err := s.Store.Inspect(ctx)
	if err != nil {
		d.note("state", CheckFail, "%v", err)
		return fmt.Errorf("inspect the state: %w", err)
	}
	must := func(name string, problem error, fine string) {
		if problem != nil {
			d.note(name, CheckFail, "%v", problem)
		} else {
			d.note(name, CheckOK, "%s", fine)
		}
	}
	must("writable", health.Writable, "the state can be written")
	if health.Writable == nil {
		must("locking", health.Locking, "locks exclude each other")
	}
	if health.NetworkFileSystem != "" {
		d.note("file-system", CheckWarn, "the state is on %s, where one writer is only best effort; use a local volume or PostgreSQL",
			health.NetworkFileSystem)
	}
	if uid := os.Geteuid(); health.OwnerUID >= 0 && health.OwnerUID != uid && (d.State == "ok" || health.Writable != nil) {
		d.note("ownership", CheckWarn, "the state belongs to uid %d and this process runs as uid %d; run under one uid, or share a group",
			health.OwnerUID, uid)
	}
	for _, unreadable := range health.Unreadable {
		d.State = "damaged"
		d.note("record", CheckWarn, "%v", &unreadable)
	}
	checkLocks(ctx, s, d)
	if err := cmp.Or(health.Writable, health.Locking); err != nil {
		return fmt.Errorf("the state cannot be used: %w", err)
	}
	return nil
}

// checkLocks names the one kind of lock that no rule will ever clear: a hand-edited one.
func checkLocks(ctx context.Context, s *session.Session, d *Diagnosis) {
	locks, err := s.Store.Locks(ctx)
	if err != nil {
		d.note("locks", CheckWarn, "%v", err)
	}
	for _, lock := range locks {
		if _, dated := lock.Holder.LockedAt.Time(); !lock.Stale && !dated && lock.StaleIn == 0 {
			d.note("locks", CheckWarn, "%s never goes stale: %s; `%s clean-locks` clears it", lock.Name, lock.Reason, s.Options.Program)
		}
	}
}

// repair leaves findings to the next review, which replays their stored answers at no cost.
func repair(ctx context.Context, s *session.Session, d *Diagnosis) error {
	setAside, err := s.Store.Repair(ctx)
	if err != nil {
		d.note("repair", CheckFail, "%v", err)
		return fmt.Errorf("repair the state: %w", err)
	}
	if len(setAside) == 0 {
		d.note("repair", CheckOK, "nothing to repair")
		return nil
	}
	for _, record := range setAside {
		d.note("repair", CheckOK, "%v", &record)
	}
	m, err := featuremap.OfCheckout(ctx, s, false)
	if err != nil {
		return err
	}
	defer m.Close()
	_, err = s.InitializeIfNeeded(ctx, m.Detect)
	if err = errors.Join(err, history.StoreMap(ctx, s, m, featuremap.Differences{Added: m.Compare(false).Added}, nil)); err != nil {
		return err
	}
	d.note("repair", CheckOK, "the project and its features are whole; `%s review --all` restores findings from stored answers", s.Options.Program)
	return nil
}
