package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/checks"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/state"
)

// DoctorOptions tunes [Workspace.Doctor].
type DoctorOptions struct {
	// Live makes one tiny call, so that a bad key fails here and not in a run.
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

// Setting is a setting's value, with secrets hidden, and where it came from.
type Setting struct {
	Name   string `json:"name"`
	Value  string `json:"value"`
	Source string `json:"source"`
}

func (d *Diagnosis) note(name string, status CheckStatus, format string, args ...any) {
	d.Checks = append(d.Checks, Check{Name: name, Status: status, Detail: fmt.Sprintf(format, args...)})
}

// Doctor checks git, the state, the settings and the provider. If a run could not
// work, it returns the diagnosis beside the error.
func (w *Workspace) Doctor(ctx context.Context, options DoctorOptions) (*Diagnosis, error) {
	s, err := w.begin(ctx, changeScope{})
	if err != nil {
		return nil, err
	}
	defer s.end()
	d := &Diagnosis{Root: s.checkout.Root, StateDir: s.store.Location(), State: "missing"}
	for _, setting := range s.settings.Describe() {
		d.Settings = append(d.Settings, Setting(setting))
	}
	s.checkGit(ctx, d)
	var repairErr error
	if options.Repair {
		repairErr = s.repair(ctx, d)
	}
	stateErr := s.checkState(ctx, d)
	return d, cmp.Or(repairErr, s.checkProvider(ctx, d, options.Live), stateErr)
}

func (s *session) checkGit(ctx context.Context, d *Diagnosis) {
	if !s.checkout.IsGit() {
		d.note("git", CheckWarn, "no repository or no git here: files are walked, and --since cannot work")
		return
	}
	version, err := s.checkout.Git(ctx, "version")
	shallow, _ := s.checkout.Git(ctx, "rev-parse", "--is-shallow-repository") // Only "true" matters.
	switch {
	case err != nil:
		d.note("git", CheckWarn, "%v", err)
	case strings.TrimSpace(string(shallow)) == "true":
		d.note("git", CheckWarn, "a shallow clone, in which --since may find no base; run `git fetch --unshallow`")
	default:
		d.note("git", CheckOK, "%s", strings.TrimSpace(string(version)))
	}
}

func (s *session) checkState(ctx context.Context, d *Diagnosis) error {
	if exists, _ := s.hasProject(ctx); exists { // Inspect names whatever went wrong.
		d.State = "ok"
	}
	health, err := s.store.Inspect(ctx)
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
	s.checkLocks(ctx, d)
	if err := cmp.Or(health.Writable, health.Locking); err != nil {
		return fmt.Errorf("the state cannot be used: %w", err)
	}
	return nil
}

// checkLocks names the one kind of lock that no rule will ever clear: a hand-edited one.
func (s *session) checkLocks(ctx context.Context, d *Diagnosis) {
	locks, err := s.store.Locks(ctx)
	if err != nil {
		d.note("locks", CheckWarn, "%v", err)
	}
	for _, lock := range locks {
		if _, dated := lock.Holder.LockedAt.Time(); !lock.Stale && !dated && lock.StaleIn == 0 {
			d.note("locks", CheckWarn, "%s never goes stale: %s; `%s clean-locks` clears it", lock.Name, lock.Reason, s.options.Program)
		}
	}
}

// repair leaves findings to the next review, which replays their stored answers at no cost.
func (s *session) repair(ctx context.Context, d *Diagnosis) error {
	setAside, err := s.store.Repair(ctx)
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
	v, err := s.survey(ctx, false)
	if err != nil {
		return err
	}
	defer v.close()
	_, err = s.initializeIfNeeded(ctx, v.Detected)
	if err = errors.Join(err, s.storeMap(ctx, v, mapChanges{added: v.compare(false).added}, nil)); err != nil {
		return err
	}
	d.note("repair", CheckOK, "the project and its features are whole; `%s review --all` restores findings from stored answers", s.options.Program)
	return nil
}

// pong is the answer to the live check.
type pong struct {
	OK bool `json:"ok"`
}

func (s *session) checkProvider(ctx context.Context, d *Diagnosis, live bool) error {
	settings := s.settings.Provider
	name, reason := provider.Choose(settings, s.settings.Environ)
	d.Provider, d.ProviderReason = string(name), reason
	d.Model, d.ReasoningEffort = state.OptionalString(settings.Model), state.OptionalString(settings.Effort)
	client, err := s.newClient(settings, nil)
	if err == nil && client == nil {
		d.ProviderVersion = state.OptionalString("built-in checks " + checks.Version)
		status := CheckOK
		if settings.Name == "" {
			status = CheckWarn
		}
		d.note("provider", status, "the built-in checks only (%s); set OPENAI_BASE_URL or --provider for a model", reason)
		return nil
	}
	var version string
	if err == nil {
		d.Model = state.OptionalString(client.Model())
		version, err = client.Version(ctx)
	}
	if err != nil {
		d.note("provider", CheckFail, "%v", err)
		return err
	}
	d.ProviderVersion = state.OptionalString(version)
	d.note("provider", CheckOK, "%s: %s", name, version)
	if !live {
		return nil
	}
	_, err = client.Ask(ctx, provider.Request{
		Prompt: `This is a connection test. Read no file. Answer with the JSON object {"ok":true}.`, SchemaName: "ping",
		Schema: answer.SchemaFor[pong](),
		// Any complete reply shows that the key and the model work.
		Accept: func([]byte) error { return nil },
	})
	if err != nil {
		d.note("live", CheckFail, "%v", err)
		return err
	}
	d.note("live", CheckOK, "the provider answered")
	return nil
}
