package serve

import (
	"testing"

	"github.com/clawrun/clawrun/test/harness/postgres"
)

// onBothBackEnds runs a test on files, and then on PostgreSQL.
func onBothBackEnds(t *testing.T, packages int, test func(*testing.T, *rig)) {
	t.Parallel()
	t.Run("files", func(t *testing.T) {
		t.Parallel()
		test(t, newRig(t, packages))
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		test(t, newRig(t, packages, "CLAWPATCH_DATABASE_URL="+postgres.NewDatabase(t), shortLeases))
	})
}

// shortLeases lets a dead replica's work go on soon. It still allows for a stall on a busy machine.
const shortLeases = "CLAWPATCH_LOCK_STALE_MS=4000"
