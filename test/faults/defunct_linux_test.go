package faults

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

// processState returns the kernel's letter for a process, such as Z for defunct, or "" if it is gone.
func processState(pid int) string {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return ""
	}
	return strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))[0]
}

func TestDefunctHolderIsReclaimed(t *testing.T) {
	t.Parallel()
	for rule, probe := range map[string]string{"L2": "true", "L3": "false"} {
		t.Run(rule, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, 1, "CLAWPATCH_LOCK_PROBE="+probe)
			gate := r.model.Hold()
			holder := r.Command("review")
			harness.Must(t, holder.Start())
			// Until this Wait, the killed holder stays in the process table.
			t.Cleanup(func() { _, _ = holder.Process.Kill(), holder.Wait() })
			gate.WaitFor(1)
			gate.Bypass()
			harness.Must(t, holder.Process.Kill())
			gate.WaitAbandoned(1)
			harness.Eventually(t, "the holder to be defunct", func() bool { return processState(holder.Process.Pid) == "Z" })

			r.Run("review").WantExit(0).WantStderr("lock-reclaimed", "rule="+rule)
			harness.WantReviewed(t, r.state, 1)
		})
	}
}
