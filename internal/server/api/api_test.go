package api

import (
	"slices"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/google/go-cmp/cmp"
)

// The responses are checked against the description in test/serve.
func TestTheDescriptionHasExactlyTheRoutes(t *testing.T) {
	document, err := openapi3.NewLoader().LoadFromData([]byte(description))
	if err == nil {
		err = document.Validate(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	access := map[bool]string{true: " public", false: " token"}
	var described, served []string
	for path, item := range document.Paths.Map() {
		for method, operation := range item.Operations() {
			described = append(described, method+" "+path+access[operation.Security != nil && len(*operation.Security) == 0])
		}
	}
	for _, r := range (api{}).routes() {
		served = append(served, r.pattern+access[r.public])
	}
	slices.Sort(described)
	slices.Sort(served)
	if diff := cmp.Diff(described, served); diff != "" {
		t.Errorf("-described +served:\n%s", diff)
	}
}
