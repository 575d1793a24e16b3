package upgrade

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/clawrun/clawrun/internal/server/spend"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

func TestReleasedGroundsTranscriptsAndSpendAreRead(t *testing.T) {
	wantGroundsAndSpend(t, "testdata/v2")
}

// wantGroundsAndSpend reads what the second format added.
func wantGroundsAndSpend(t *testing.T, fixture string) {
	repo, model := checkOut(t, fixture), harness.NewModel(t)
	restore(t, filepath.Join(fixture, "state"), repo.StateDir())
	cli := newCLI(t, repo, model)
	found := findings(cli, "--all")
	quiet(cli.Run("show", "--finding", found["pkg002"].ID, "--transcript")).WantStdout("Sent to gateway scripted", "pkg002 reads past the end")

	records := map[string]state.Finding{}
	for _, record := range harness.Records[state.Finding](t, repo.StateDir(), "findings") {
		records[record.ID] = record
	}
	inChange := func(g state.Grounds) bool { return g.Change && len(g.Added) > 0 && g.Answer != "" }
	equal(t, "pkg002 was seen in its change", slices.ContainsFunc(records[found["pkg002"].ID].Sightings, inChange), true)
	onHigh := func(d state.Decision) bool { return d.Grounds != nil && d.Grounds.Severity == state.SeverityHigh }
	equal(t, "pkg001 was dismissed as a high finding", slices.ContainsFunc(records[found["pkg001"].ID].History, onHigh), true)

	// The API tells only of today and this month, which a fixture outlives.
	store, err := state.Open(t.Context(), state.Options{Dir: filepath.Join(fixture, "server", "server")})
	harness.Must(t, err)
	defer func() { harness.Must(t, store.Close()) }()
	account, err := spend.NewBook(store).Account(t.Context(), remote)
	harness.Must(t, err)
	tokens := 0
	for _, day := range account.Days {
		tokens += day.Tokens
	}
	equal(t, "the server has counted tokens", tokens > 0, true)
}
