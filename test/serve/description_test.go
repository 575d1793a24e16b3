package serve

import (
	"encoding/json"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"

	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

var described struct {
	once     sync.Once
	document *openapi3.T
	router   routers.Router
	err      error
}

// checkAgainstDescription fails for a status, a media type or a key that openapi.yaml does not give.
func checkAgainstDescription(t testing.TB, response *servetest.Response) {
	t.Helper()
	d := &described
	d.once.Do(func() {
		if d.document, d.err = openapi3.NewLoader().LoadFromFile(filepath.Join(harness.Root(t), "internal/server/api/openapi.yaml")); d.err == nil {
			d.router, d.err = legacy.NewRouter(d.document)
		}
	})
	harness.Must(t, d.err)
	route, parameters, err := d.router.FindRoute(response.Request)
	if err != nil {
		if response.Status == http.StatusOK && strings.HasPrefix(response.Request.URL.Path, "/v1/") {
			t.Errorf("%s is served and not described", response.Request.URL.Path)
		}
		return
	}
	err = openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: response.Request, PathParams: parameters, Route: route},
		Status:                 response.Status, Header: response.Header, Body: io.NopCloser(strings.NewReader(response.Body)),
		Options: &openapi3filter.Options{IncludeResponseStatus: true},
	})
	if err != nil {
		t.Errorf("%s %s differs from its description: %v", route.Method, route.Path, err)
	}
	for message := range strings.SplitSeq(response.Body, "\n\n") {
		for marker, schema := range map[string]string{"event: step\ndata: ": "Event", "event: run\ndata: ": "Run"} {
			if _, data, found := strings.Cut(message, marker); found {
				var value any
				harness.Must(t, json.Unmarshal([]byte(data), &value))
				if err := d.document.Components.Schemas[schema].Value.VisitJSON(value); err != nil {
					t.Errorf("a streamed %s differs from its description: %v", schema, err)
				}
			}
		}
	}
}
