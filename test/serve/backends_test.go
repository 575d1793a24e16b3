package serve

import "testing"

// onBothBackEnds runs a test on files, and then on PostgreSQL.
func onBothBackEnds(t *testing.T, packages int, test func(*testing.T, *rig)) {
	t.Parallel()
	t.Run("files", func(t *testing.T) {
		t.Parallel()
		test(t, newRig(t, packages))
	})
}
