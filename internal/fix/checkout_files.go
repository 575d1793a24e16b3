package fix

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/patch"
	"github.com/clawrun/clawrun/internal/scratch"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// checkoutFiles changes the user's files, under a lease and with a journal.
type checkoutFiles struct {
	session *session.Session
	// priorUndo is an undo that had begun before this command did.
	priorUndo priorUndo
}

// FinishInterrupted completes or takes back a patch that a kill left half applied. It writes
// to the checkout, so a command that only reads calls [WarnIfInterrupted] in its place.
func FinishInterrupted(ctx context.Context, s *session.Session) {
	(&checkoutFiles{session: s}).finishInterrupted(ctx)
}

// WarnIfInterrupted names a patch that may be half applied.
func WarnIfInterrupted(ctx context.Context, s *session.Session) {
	steps, _ := (&checkoutFiles{session: s}).journal().Interrupted(ctx) // The command itself reports a state that cannot be read.
	for _, step := range steps {
		s.Warn(fmt.Sprintf("patch %s may be only partly in the tree; `%s doctor --repair` finishes it, as does the next review, fix or undo",
			step.ID, s.Options.Program))
	}
}

// priorUndo is an undo that was found in the journal, and whether this process finished it.
type priorUndo struct {
	id       string
	finished bool
}

// journal returns a ledger that can do no more than list interrupted steps.
func (c *checkoutFiles) journal() *patch.Ledger {
	ledger := &patch.Ledger{Store: c.session.Store, Checkout: ".", Settle: c.recordOutcome}
	if c.mayShareState() {
		ledger.Checkout = patch.Identify(c.session.Checkout)
	}
	return ledger
}

// mayShareState is false for a state inside the checkout, which has that one checkout wherever it is mounted or moved.
func (c *checkoutFiles) mayShareState() bool {
	return c.session.Place.InCheckout == "" || c.session.Store.Dir() == ""
}

// openLedger creates the signing key only if it is going to sign. The caller must close its folder.
func (c *checkoutFiles) openLedger(ctx context.Context, signs bool) (*patch.Ledger, error) {
	place := patch.KeyPlace{Given: c.session.Settings.Fix.SigningKey, Store: c.session.Store, Top: scratch.Top(c.session.Checkout), Environ: c.session.Settings.Environ}
	if signs && c.mayShareState() {
		patch.Mark(c.session.Checkout)
	}
	ledger := c.journal()
	for _, name := range slices.Sorted(maps.Keys(c.session.Place.Tracked)) {
		if file, found := strings.CutPrefix(name, string(patch.Manifests)+"/"); found {
			ledger.Tracked = append(ledger.Tracked, strings.TrimSuffix(file, ".json"))
		}
	}
	var err error
	if ledger.Key, err = place.Key(ctx, signs); err == nil {
		ledger.Folder, err = patch.OpenFolder(c.session.Checkout.Root, c.session.Place.Ignored)
	}
	return ledger, err
}

// hold waits for the right to write the checkout's files, and first finishes what a killed holder left.
func (c *checkoutFiles) hold(ctx context.Context, ledger *patch.Ledger, runID string) (*state.Lease, error) {
	waiting := func(lock *state.LockStatus) {
		c.session.Warn("waiting for another fix or undo in this checkout: " + lock.Reason)
	}
	lease, err := c.session.Store.Await(ctx, c.session.Settings.Locks.Wait, waiting, func() (*state.Lease, error) { return c.session.Store.Hold(ctx, ledger.LeaseName(), runID) })
	if err == nil {
		c.recoverPatches(ctx, ledger, lease)
	}
	return lease, err
}

// finishInterrupted does not wait for a live writer, and its failure stops nothing.
func (c *checkoutFiles) finishInterrupted(ctx context.Context) {
	steps, _ := c.journal().Interrupted(ctx) // The command itself reports a state that cannot be read.
	if len(steps) == 0 {
		return
	}
	if i := slices.IndexFunc(steps, patch.Interrupted.IsUndo); i >= 0 {
		c.priorUndo.id = steps[i].ID
	}
	ledger, err := c.openLedger(ctx, false)
	var lease *state.Lease
	if err == nil {
		defer ledger.Folder.Close()
		lease, err = c.session.Store.Hold(ctx, ledger.LeaseName(), state.NewRunID())
	}
	if err != nil {
		c.session.Warn(fmt.Sprintf("patch %s may be only partly in the tree: %v", steps[0].ID, err))
		return
	}
	defer c.session.Release(ctx, lease)
	c.recoverPatches(ctx, ledger, lease)
}

func (c *checkoutFiles) recoverPatches(ctx context.Context, ledger *patch.Ledger, lease *state.Lease) {
	steps, err := ledger.Interrupted(ctx)
	if err != nil {
		c.session.Warn(err.Error())
	}
	for _, cut := range steps {
		outcome, edited, err := ledger.Recover(ctx, lease, cut)
		if err != nil {
			c.session.Warn(fmt.Sprintf("patch %s was interrupted and may be only partly in the tree: %v", cut.ID, err))
			continue
		}
		c.session.Warn(fmt.Sprintf("patch %s was interrupted, and is now %s", cut.ID, outcome))
		if len(edited) > 0 {
			c.session.Warn(fmt.Sprintf("%.200q were edited since, and are left as they are; look there for parts of the patch", edited))
		}
		if cut.IsUndo() {
			c.priorUndo = priorUndo{cut.ID, true}
		}
	}
}

// recordOutcome records that a patch is in the tree, or is not. A record that is gone or
// unreadable must not keep the files half changed.
func (c *checkoutFiles) recordOutcome(ctx context.Context, id string, outcome patch.Outcome) error {
	tolerate := func(err error) error {
		if errors.Is(err, state.ErrNotFound) {
			return nil
		}
		return c.session.TolerateUnreadable(err)
	}
	attempt, err := c.session.Store.Patches().Update(ctx, id, func(p *state.Patch) error {
		p.Status = state.PatchAbandoned
		if outcome == patch.Applied {
			p.Status = state.PatchApplied
		}
		return nil
	})
	for _, findingID := range attempt.FindingIDs {
		if err == nil && outcome != patch.RolledBack {
			_, err = c.session.Store.Findings().Update(ctx, findingID, func(f *state.Finding) error {
				followPatch(f, &attempt)
				return nil
			})
		}
	}
	for _, featureID := range attempt.FeatureIDs {
		if err == nil && outcome == patch.Undone {
			err = c.reopenFeature(ctx, featureID)
		}
	}
	return tolerate(err)
}

// followPatch makes a patched finding uncertain until it is revalidated, and reopens it with an undo.
func followPatch(f *state.Finding, attempt *state.Patch) {
	if attempt.Status == state.PatchApplied {
		if f.Status == state.FindingOpen {
			f.Status = state.FindingUncertain
		}
		return
	}
	person := findings.StandingTriage(f)
	if (f.Status == state.FindingUncertain || f.Status == state.FindingFixed) && (person == nil || person.Status != f.Status) {
		f.Status, f.FixedIn = state.FindingOpen, ""
		f.History = append(f.History, state.Decision{
			Kind: state.DecisionReopen, Status: state.FindingOpen, CreatedAt: state.Now(),
			Reasoning: state.OptionalString("Patch " + attempt.ID + " was undone."),
		})
	}
}

func (c *checkoutFiles) reopenFeature(ctx context.Context, id string) error {
	snapshot, err := c.session.Snapshot(ctx)
	if err != nil {
		return err
	}
	defer snapshot.Close()
	history.New(ctx, c.session, snapshot).RefreshFeature(ctx, id)
	return nil
}
