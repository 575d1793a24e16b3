package cli_test

import (
	"testing"

	"github.com/clawrun/clawrun/test/harness/postgres"
)

func TestTranscriptsOnPostgres(t *testing.T) {
	runTranscripts(t, "any", func(t testing.TB) []string {
		return []string{"CLAWPATCH_DATABASE_URL=" + postgres.NewDatabase(t)}
	})
}
