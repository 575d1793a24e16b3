package report

import (
	"io"

	"github.com/clawrun/clawrun/state"
)

// ledgerEntry is one line of a Tribunal ledger. The optional fields are the ledger's to fill in.
type ledgerEntry struct {
	Kind       string               `json:"kind"`
	FindingID  string               `json:"finding_id"`
	PlanID     state.OptionalString `json:"plan_id"`
	Round      int                  `json:"round"`
	AgentKey   state.OptionalString `json:"agent_pubkey"`
	AgentLabel string               `json:"agent_label"`
	Severity   state.Severity       `json:"severity"`
	Category   state.Category       `json:"category"`
	ClaimHash  string               `json:"claim_hash"`
	ClaimURI   state.OptionalString `json:"claim_uri"`
	Stake      state.OptionalString `json:"stake"`
	Timestamp  state.Timestamp      `json:"timestamp"`
	Signature  state.OptionalString `json:"signature"`
	RunID      string               `json:"run_id"`
}

// Ledger writes a line of JSON for each listed finding that was not refuted.
// Its kind and label say clawpatch under either name, because readers select on them.
func Ledger(w io.Writer, r *Report) error {
	now := state.Now()
	for _, item := range r.Listed() {
		if item.Refuted() {
			continue
		}
		f := item.Finding
		entry := ledgerEntry{
			Kind: "clawpatch-review", FindingID: f.ID, Round: 1, AgentLabel: "clawpatch-" + r.Provider,
			Severity: f.Severity, Category: f.Category, ClaimHash: f.Signature, Timestamp: now, RunID: r.RunID,
		}
		if err := writeJSON(w, entry, ""); err != nil {
			return err
		}
	}
	return nil
}
