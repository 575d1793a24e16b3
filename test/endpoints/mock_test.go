package endpoints_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

const key = "made-up-key-0123456789"

// exchange is one request to a mock, with the ways to answer it.
type exchange struct {
	*http.Request
	out    http.ResponseWriter
	number int64
	body   struct {
		Model           string
		Stream          bool
		Tools           []json.RawMessage
		Format          json.RawMessage `json:"response_format"`
		Messages, Input []struct{ Content json.RawMessage }
	}
	raw    []byte
	prompt string
}

type mock struct {
	url    string
	server *httptest.Server
	calls  atomic.Int64
}

func newMock(t *testing.T, handle func(*exchange)) *mock {
	return startMock(t, httptest.NewServer, handle)
}

func startMock(t *testing.T, start func(http.Handler) *httptest.Server, handle func(*exchange)) *mock {
	m := &mock{}
	server := start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		e := &exchange{Request: r, out: w}
		e.raw, _ = io.ReadAll(r.Body)
		_ = json.Unmarshal(e.raw, &e.body)
		if e.body.Messages = append(e.body.Messages, e.body.Input...); len(e.body.Messages) > 0 {
			e.number = m.calls.Add(1)
			var blocks []struct{ Text string }
			if content := e.body.Messages[0].Content; json.Unmarshal(content, &e.prompt) != nil && json.Unmarshal(content, &blocks) == nil {
				for _, block := range blocks {
					e.prompt += block.Text
				}
			}
		}
		handle(e)
	}))
	t.Cleanup(server.Close)
	m.url, m.server = server.URL, server
	return m
}

func (m *mock) env() []string {
	return []string{"OPENAI_BASE_URL=" + m.url + "/v1", "CLAWPATCH_MODEL=m"}
}

// answer is the scripted model's answer to the prompt, as a JSON string.
func (e *exchange) answer() string {
	prompt, words := harness.TakeCheckWords(e.prompt)
	call := harness.Call{Prompt: prompt}
	if strings.Contains(e.prompt, "refuted") {
		call.SchemaName = "verification"
	}
	return harness.JSONReply(harness.WithCheckWords(harness.DefaultReply(call).Content, words)).Content
}

func (e *exchange) refuse(status int, body string) { http.Error(e.out, body, status) }

// complete streams a chat completion of 1,000 tokens in and 100 out.
func (e *exchange) complete() { e.completeWith("stop", "", 1000) }

func (e *exchange) completeWith(finish, fingerprint string, promptTokens int) {
	e.out.Header().Set("Content-Type", "text/event-stream")
	for _, chunk := range []string{
		`"choices":[{"index":0,"delta":{"role":"assistant","content":` + e.answer() + `}}]`,
		`"choices":[{"index":0,"delta":{},"finish_reason":"` + finish + `"}]`,
		fmt.Sprintf(`"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":100,"prompt_tokens_details":{"cached_tokens":200},`+
			`"completion_tokens_details":{"reasoning_tokens":40}}`, promptTokens),
	} {
		fmt.Fprintf(e.out, "data: {\"object\":\"chat.completion.chunk\",\"system_fingerprint\":%q,%s}\n\n", fingerprint, chunk)
	}
	fmt.Fprint(e.out, "data: [DONE]\n\n")
}

// message streams a reply of the Messages API.
func (e *exchange) message() {
	if e.Header.Get("Anthropic-Version") == "" {
		e.refuse(http.StatusBadRequest, `{"type":"error","error":{"type":"invalid_request_error","message":"anthropic-version: header is required"}}`)
		return
	}
	e.out.Header().Set("Content-Type", "text/event-stream")
	for _, event := range [][2]string{
		{"message_start", `,"message":{"type":"message","role":"assistant","content":[],"usage":{"input_tokens":1000,"output_tokens":1}}`},
		{"content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`},
		{"content_block_delta", `,"index":0,"delta":{"type":"text_delta","text":` + e.answer() + `}`},
		{"content_block_stop", `,"index":0`},
		{"message_delta", `,"delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":100}`},
		{"message_stop", ""},
	} {
		fmt.Fprintf(e.out, "event: %[1]s\ndata: {\"type\":%[1]q%s}\n\n", event[0], event[1])
	}
}

// response streams a reply of the Responses API.
func (e *exchange) response() {
	e.responseWith(`{"type":"message","role":"assistant","content":[{"type":"output_text","text":` + e.answer() + `}]}`)
}

func (e *exchange) responseWith(items string) {
	e.out.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(e.out, "event: response.completed\ndata: "+
		`{"type":"response.completed","response":{"status":"completed","output":[%s],"usage":{"input_tokens":1000,"output_tokens":100}}}`+"\n\n", items)
}

// longFeature is one prompt of about 80 kB, with its bug near the start, where a cut would lose it.
func longFeature() harness.Files {
	var code strings.Builder
	code.WriteString("package long\n\n// BUG(high): at the start\n")
	for i := range 1500 {
		fmt.Fprintf(&code, "\nfunc F%04d() int { return %[1]d * 1000 }\n", i)
	}
	return harness.Files{"long/long.go": code.String()}
}

func newCLI(t *testing.T, files harness.Files, env ...string) *harness.CLI {
	return harness.NewCLI(t, harness.NewRepo(t, files).Dir, env...)
}

// wantFindings runs a gate, which must read everything and fail on this many findings.
func wantFindings(t *testing.T, cli *harness.CLI, count int, args ...string) *harness.Result {
	t.Helper()
	result := cli.Run(append([]string{"ci", "--all", "--json", "--fail-on", "high"}, args...)...).WantExit(9)
	run := harness.JSON[struct {
		Findings int
		Coverage struct{ Complete bool }
	}](result)
	if run.Findings != count || !run.Coverage.Complete {
		t.Errorf("want %d findings and no gap:\n%s", count, result)
	}
	return result
}
