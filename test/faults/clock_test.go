package faults

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

// A process cannot be given a wall clock of its own, so the test edits what a skewed holder
// on another host would have written. The holder is real and goes on renewing.
func TestHolderWithASkewedClockIsNeitherRobbedNorWaitedFor(t *testing.T) {
	t.Parallel()
	for name, skew := range map[string]time.Duration{"ahead": time.Hour, "behind": -time.Hour} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, 1, noProbe, "CLAWPATCH_LOCK_STALE_MS=3000")
			holder, _ := r.startHeld(1, "review")
			moveToSkewedHost(t, r.files("locks/*.json")[0], skew)

			r.WithEnv("CLAWPATCH_LOCK_WAIT_MS=1500").Run("review", "--all").WantExit(7).WantStderr("feature locked", "L4")
			r.model.WantCount(1)

			holder.Kill()
			r.WithEnv("CLAWPATCH_LOCK_WAIT_MS=60000").Run("review", "--all").WantExit(0).WantStderr("lock-reclaimed", "rule=L4")
			harness.WantReviewed(t, r.state, 1)
		})
	}
}

// moveToSkewedHost overwrites a lock in place and at the same length, so that its holder
// never reads a cut file.
func moveToSkewedHost(t *testing.T, path string, skew time.Duration) {
	t.Helper()
	content := harness.ReadFile(t, path)
	var holder state.Holder
	harness.Must(t, json.Unmarshal([]byte(content), &holder))
	lockedAt := time.Now().Add(skew).UTC().Format("2006-01-02T15:04:05.000Z")
	content = strings.NewReplacer(
		string(holder.LockedAt), lockedAt,
		`"`+holder.Hostname+`"`, `"`+strings.Repeat("_", len(holder.Hostname))+`"`,
	).Replace(content)

	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	harness.Must(t, err)
	defer file.Close()
	_, err = file.WriteString(content)
	harness.Must(t, err)
}
