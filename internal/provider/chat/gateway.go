// Package chat asks model endpoints over HTTP.
package chat

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"sync"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/shared"
	"golang.org/x/net/http/httpproxy"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/provider/attempt"
)

const (
	openAIBaseURL = "https://api.openai.com/v1"
	// maxResponseBytes leaves room for the escapes and the envelope around a reply.
	maxResponseBytes = 2 * answer.MaxReplyBytes
)

// Gateway asks an endpoint that speaks OpenAI's chat completions.
type Gateway struct {
	completions openai.ChatCompletionService
	// endpoint is the base URL without its query, which may hold a key.
	endpoint, model string
	effort          config.Effort
	maxTokens       int

	mu      sync.Mutex
	dialect dialect
}

// NewGateway returns a reviewer for the endpoint that the settings name. It makes no call.
func NewGateway(provider config.Provider, environ config.Environ) (*Gateway, *attempt.Error) {
	settings := provider.Gateway
	// A gateway's key is never sent to OpenAI by default.
	if settings.BaseURL == "" && (settings.Key != "" || settings.OpenAIKey == "") {
		return nil, attempt.Fail(attempt.Unavailable, "no endpoint: set OPENAI_BASE_URL, such as http://localhost:11434/v1")
	}
	base, err := url.Parse(cmp.Or(settings.BaseURL, openAIBaseURL))
	if err != nil || base.Host == "" {
		return nil, attempt.Fail(attempt.Unavailable, "OPENAI_BASE_URL is not a URL such as http://localhost:11434/v1")
	}
	endpoint := (&url.URL{Scheme: base.Scheme, Host: base.Host, Path: base.Path}).JoinPath("/").String()
	requestOptions := []option.RequestOption{
		option.WithBaseURL(endpoint), option.WithMaxRetries(0), option.WithHTTPClient(newHTTPClient(environ)),
		option.WithMiddleware(func(request *http.Request, next option.MiddlewareNext) (*http.Response, error) {
			request.URL.RawQuery = base.RawQuery
			return refuseFailure(next(request))
		}),
	}
	if key := cmp.Or(settings.Key, settings.OpenAIKey); key != "" {
		requestOptions = append(requestOptions, option.WithAPIKey(key.Reveal()))
	}
	return &Gateway{
		// Unlike openai.NewClient, a bare service reads no variable.
		completions: openai.NewChatCompletionService(requestOptions...),
		endpoint:    endpoint, model: cmp.Or(provider.Model, settings.Model),
		effort: provider.Effort, maxTokens: settings.MaxTokens,
	}, nil
}

func newHTTPClient(environ config.Environ) *http.Client {
	proxyFor := (&httpproxy.Config{
		HTTPProxy:  cmp.Or(environ.Get("HTTP_PROXY"), environ.Get("http_proxy")),
		HTTPSProxy: cmp.Or(environ.Get("HTTPS_PROXY"), environ.Get("https_proxy")),
		NoProxy:    cmp.Or(environ.Get("NO_PROXY"), environ.Get("no_proxy")),
	}).ProxyFunc()
	transport := &http.Transport{}
	if standard, ok := http.DefaultTransport.(*http.Transport); ok {
		transport = standard.Clone()
	}
	transport.Proxy = func(request *http.Request) (*url.URL, error) { return proxyFor(request.URL) }
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	return &http.Client{
		Transport: transport,
		// A redirect would take the key and the code somewhere that nobody configured.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// Traits implements attempt.Reviewer.
func (g *Gateway) Traits() attempt.Traits {
	return attempt.Traits{Model: g.model, Identity: []string{g.endpoint, strconv.Itoa(g.maxTokens)}, CanUseTools: true}
}

// Version returns the address of the endpoint.
func (g *Gateway) Version(context.Context) (string, *attempt.Error) { return g.endpoint, nil }

// Call repeats a request only in a plainer dialect, of which there are few.
func (g *Gateway) Call(ctx context.Context, request attempt.Request) (attempt.Reply, *attempt.Error) {
	g.mu.Lock()
	spoken := g.dialect
	g.mu.Unlock()
	for {
		got, err := g.post(ctx, request, spoken)
		if refused, ok := errors.AsType[*refusal](err); ok {
			var plainer bool
			if spoken, plainer = spoken.after(refused, len(request.Tools) > 0); plainer {
				continue
			}
			return got, refused.failure(g.model)
		}
		if failed, ok := errors.AsType[*attempt.Error](err); ok {
			return got, failed
		}
		if err != nil {
			return got, attempt.TransportFailure(withoutURL(err))
		}
		// Only a dialect that worked is kept, so that one odd refusal changes nothing.
		g.mu.Lock()
		g.dialect = spoken
		g.mu.Unlock()
		return got, nil
	}
}

// withoutURL drops the address from a transport error, since its query may hold a key.
func withoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}

func (g *Gateway) post(ctx context.Context, request attempt.Request, spoken dialect) (attempt.Reply, error) {
	var response *http.Response
	if spoken.tools == noTools {
		request = request.WithoutTools()
	}
	params := g.params(request, spoken)
	if _, err := g.completions.New(ctx, params, option.WithResponseBodyInto(&response)); err != nil {
		return attempt.Reply{}, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResponseBytes+1))
	if err != nil {
		return attempt.Reply{}, err
	}
	got, failed := readCompletion(body, request)
	if cost, err := strconv.ParseFloat(response.Header.Get("X-Litellm-Response-Cost"), 64); err == nil && cost > 0 && cost < 1e6 {
		got.Usage.CostUSD = cost
	}
	if failed != nil {
		failed.Raw = body
		return got, failed
	}
	return got, nil
}

func (g *Gateway) params(request attempt.Request, spoken dialect) openai.ChatCompletionNewParams {
	params := openai.ChatCompletionNewParams{Model: g.model, ReasoningEffort: shared.ReasoningEffort(g.effort)}
	prompt := request.Prompt
	switch {
	case len(request.Schema) == 0:
	case len(request.Tools) > 0 && spoken.tools == toolsAlone:
		prompt = request.PromptWithSchema()
	case spoken.format == formatSchema:
		params.ResponseFormat.OfJSONSchema = &shared.ResponseFormatJSONSchemaParam{
			JSONSchema: shared.ResponseFormatJSONSchemaJSONSchemaParam{
				Name: cmp.Or(request.SchemaName, "answer"), Strict: openai.Bool(true), Schema: request.Schema,
			},
		}
	case spoken.format == formatObject:
		params.ResponseFormat.OfJSONObject = &shared.ResponseFormatJSONObjectParam{}
		prompt = request.PromptWithSchema()
	default:
		prompt = request.PromptWithSchema()
	}
	for _, message := range conversation(prompt, request.TurnsToSend()) {
		params.Messages = append(params.Messages, param.Override[openai.ChatCompletionMessageParamUnion](message))
	}
	for _, tool := range request.Tools {
		function := shared.FunctionDefinitionParam{Name: tool.Name, Description: openai.String(tool.Description)}
		function.SetExtraFields(map[string]any{"parameters": tool.Parameters})
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(function))
	}
	if request.MustAnswer {
		params.ToolChoice.OfAuto = openai.String("none")
	}
	switch {
	case g.maxTokens == 0:
	case spoken.completionTokens:
		params.MaxCompletionTokens = openai.Int(int64(g.maxTokens))
	default:
		params.MaxTokens = openai.Int(int64(g.maxTokens))
	}
	return params
}
